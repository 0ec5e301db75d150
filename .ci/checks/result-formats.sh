#!/usr/bin/env bash
# Each results file that the real harnesses wrote must give its known answer, or the right refusal.
set -euo pipefail

python3 .ci/checks/result_formats.py "$HELDOUT" "$SHARED/formats"
