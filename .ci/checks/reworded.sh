#!/usr/bin/env bash
# The search for rewordings keeps its accuracy, with the model and without, and gives the same result
# on any number of threads. The score is fitted on these scenarios, so this measures nothing.
set -euo pipefail

bench=$SHARED/leakbench
score() { python3 -B "$bench/score_reworded.py" "$bench/reworded" "$HELDOUT" --max-false-alarms 0.8 "$@"; }

HELDOUT_MODEL=/no/model score --min-recall 35

export HELDOUT_MODEL=$TOOLS/model
"$HELDOUT" model
score --min-recall 45

scan() {
  (cd "$bench/reworded/mmlu-sociology" &&
    RAYON_NUM_THREADS="$1" "$HELDOUT" scan --reworded --format json --cases cases.jsonl sources)
}
one=$(scan 1)
grep -q '"rewordings": "with-model"' <<<"$one"
[[ $one == "$(scan 5)" ]]
