#!/usr/bin/env bash
# Installs the committed source in three ways, outside the checkout, and plays the demo with each
# binary. The builds share the dependencies in the target folder; heldout itself is compiled anew.
set -euo pipefail
cd "$(dirname "$0")/.."

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet . "$scratch/source"
cd "$scratch"

blocks_the_leak() {
  HELDOUT=$scratch/$1/bin/heldout source/examples/demo.sh >"$1.log"
  grep --max-count 1 '^Blocked: 1 held-out case is copied' "$1.log" | sed "s/^/$1: /"
}

cargo install --quiet --locked --git "file://$scratch/source" --root from-git heldout
blocks_the_leak from-git

(cd source && cargo package --quiet --locked --no-verify --target-dir ../packaged)
tar -xzf packaged/package/heldout-*.crate
cargo install --quiet --locked --path heldout-*/ --root from-crate
blocks_the_leak from-crate

python3 -m venv from-wheel
from-wheel/bin/pip wheel --quiet --wheel-dir wheels ./source
from-wheel/bin/pip install --quiet --no-index wheels/heldout-*.whl
blocks_the_leak from-wheel
