#!/usr/bin/env bash
# Pins a copy of the actions to a local release, and runs the setup action's script as a runner would.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R action.yml setup scripts "$scratch"
cd "$scratch"
mkdir dist
archive=dist/heldout-x86_64-unknown-linux-gnu.tar.gz
tar -czf "$archive" -C "$(dirname "$HELDOUT")" heldout
scripts/pin-release.sh registry.example/heldout:v1 dist "file://$scratch/dist"

install() {
  RUNNER_OS=Linux RUNNER_ARCH=X64 RUNNER_TEMP=$scratch/$1 GITHUB_PATH=$scratch/$1.path bash setup/install.sh
}

install intact
cmp "$HELDOUT" "$(cat intact.path)/heldout"

echo >>"$archive"
if install tampered >tampered.log; then
  echo "An archive with another checksum was installed." >&2
  exit 1
fi
grep -q checksum tampered.log
test ! -e tampered.path
test ! -e tampered/heldout/bin/heldout
