#!/usr/bin/env bash
# Builds the image from the Dockerfile with buildah, measures it, and runs the action's tests inside
# it, with the runner's mounts and variables. Needs root, buildah and debootstrap.
#
# It needs no image registry: the base images are stand-ins (see stand-in-images.sh), and the build
# uses this machine's Rust toolchain, crates and target folder.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly most_megabytes=85
images=${TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/heldout}/images
target=${CARGO_TARGET_DIR:-$PWD/target}
cargo_home=${CARGO_HOME:-$HOME/.cargo}
rustup_home=$(rustup show home)

mkdir -p "$images" "$target"
printf '[storage]\ndriver = "vfs"\ngraphroot = "%s"\nrunroot = "%s"\n' "$images/store" "$images/run" >"$images/storage.conf"
export CONTAINERS_STORAGE_CONF=$images/storage.conf BUILDAH_ISOLATION=chroot

scripts/stand-in-images.sh
cargo fetch --locked
buildah build --pull-never --tag localhost/heldout --volume "$target:/target" \
  --volume "$cargo_home:$cargo_home" --volume "$rustup_home:$rustup_home:ro" .

layout=$(mktemp -d)
container=$(buildah from --pull-never localhost/heldout)
trap 'rm -rf "$layout"; buildah rm "$container" >/dev/null' EXIT

buildah push --quiet --compression-format gzip localhost/heldout "oci:$layout"
bytes=$(du --summarize --bytes "$layout/blobs" | cut -f 1)
echo "The image is $bytes bytes compressed."
((bytes <= most_megabytes * 1000 * 1000))

# `buildah run` takes no command from the image, so the tests are given the one that it holds.
command=$(buildah inspect --type image --format '{{.OCIv1.Config.Entrypoint}}{{.OCIv1.Config.Cmd}}' localhost/heldout)
[[ $command == '[/usr/local/bin/heldout][action]' ]]

HELDOUT_TEST_CONTAINER=$container cargo test --locked --test it action:: -- --test-threads 1
