#!/usr/bin/env bash
# Every test vector of the reference implementation must match.
set -euo pipefail

STATISTICS_VECTORS="$SHARED/statistics/reference.json" \
  cargo test --locked --test it statistics::every_vector_matches -- --ignored --nocapture |
  grep 'vectors match'
