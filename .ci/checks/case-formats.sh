#!/usr/bin/env bash
# Every tool's case file gives its known cases, ids and split, or a refusal that names the cause.
set -euo pipefail

python3 .ci/checks/case_formats.py "$HELDOUT" "$SHARED/formats"
