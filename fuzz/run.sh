#!/usr/bin/env bash
# Usage: fuzz/run.sh TARGET [SECONDS]. Needs `cargo install cargo-fuzz --locked`.
# The targets are safe Rust, so they run without a sanitizer and on the stable toolchain.
set -euo pipefail
cd "$(dirname "$0")/.."

cp Cargo.lock fuzz/
mkdir -p "fuzz/corpus/$1"
RUSTC_BOOTSTRAP=1 cargo fuzz run --dev --sanitizer none "$1" "fuzz/corpus/$1" "fuzz/seeds/$1" -- \
  -max_total_time="${2:-600}" -max_len=2048 -timeout=20
