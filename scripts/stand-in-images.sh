#!/usr/bin/env bash
# Makes local stand-ins for the Dockerfile's two base images, for a machine that has Debian's
# packages but no image registry. Needs root, buildah and debootstrap.
#
# The Debian stand-in is a minimal bootstrap without documentation, as the slim image is. The Rust
# stand-in adds a C compiler, and expects this machine's toolchain to be mounted.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t bases < <(awk '$1 == "FROM" { print $2 }' Dockerfile)
rust=${bases[0]} debian=${bases[1]}
system_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

exists() { buildah inspect --type image "$1" >/dev/null 2>&1; }

if ! exists "$debian"; then
  container=$(buildah from scratch)
  root=$(buildah mount "$container")
  suite=${debian##*:}
  debootstrap --variant=minbase "${suite%-slim}" "$root" "${DEBIAN_MIRROR:-http://deb.debian.org/debian}"
  unwanted=(/usr/share/{doc,info,locale,man})
  printf 'path-exclude=%s/*\n' "${unwanted[@]}" >"$root/etc/dpkg/dpkg.cfg.d/slim"
  for folder in "${unwanted[@]}" /var/cache/apt /var/lib/apt/lists; do
    find "$root$folder" -type f -delete
  done
  cat >"$root/etc/apt/apt.conf.d/no-cache" <<'CONF'
Dir::Cache::pkgcache "";
Dir::Cache::srcpkgcache "";
DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb"; };
CONF
  buildah config --env "PATH=$system_path" "$container"
  buildah commit --quiet --rm "$container" "$debian"
fi

if ! exists "$rust"; then
  container=$(buildah from --pull-never "$debian")
  buildah run "$container" -- sh -c \
    'apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev'
  # For downloading the model.
  buildah copy --quiet "$container" /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
  cargo_home=${CARGO_HOME:-$HOME/.cargo}
  buildah config --env "PATH=$cargo_home/bin:$system_path" --env "CARGO_HOME=$cargo_home" \
    --env "RUSTUP_HOME=$(rustup show home)" --env CARGO_NET_OFFLINE=true \
    --env CARGO_TARGET_DIR=/target "$container"
  buildah commit --quiet --rm "$container" "$rust"
fi
