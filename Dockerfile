FROM docker.io/library/rust:1.95-slim-trixie AS build
WORKDIR /source
COPY . .
# The `owner/repo@ref` that `heldout init` writes. The release workflow sets it.
ARG HELDOUT_ACTION
RUN cargo install --locked --profile dist --path . --root /built
# A mirror of huggingface.co, if the build cannot reach that.
ARG HF_ENDPOINT
RUN HELDOUT_MODEL=/built/model /built/bin/heldout model

FROM docker.io/library/debian:trixie-slim
# Every job pulls the image, so git's Perl and its servers, which heldout never uses, are left out.
RUN printf 'path-exclude=%s\n' \
        '/usr/share/perl/*' '/usr/lib/*/perl/*' '/usr/lib/*/libperl*' \
        '/usr/bin/git-shell' '/usr/bin/scalar' '/usr/lib/git-core/scalar' \
        '/usr/lib/git-core/git-daemon' '/usr/lib/git-core/git-http-*' \
        '/usr/lib/git-core/git-imap-send' '/usr/lib/git-core/git-sh*' \
        > /etc/dpkg/dpkg.cfg.d/heldout \
    && apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* /var/cache/debconf/*-old
COPY --from=build /built/model /usr/local/share/heldout
ENV HELDOUT_MODEL=/usr/local/share/heldout
COPY --from=build /built/bin/heldout /usr/local/bin/heldout
# No USER: the runner's files need root. No shell in between: dash would drop INPUT_GITHUB-TOKEN.
ENTRYPOINT ["/usr/local/bin/heldout"]
CMD ["action"]
