#!/usr/bin/env bash
# The Python in docs/hash.md prints the page's figures, and agrees with the binary.
set -euo pipefail

page=$PWD/docs/hash.md
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

block() { awk -v fence="\`\`\`" -v kind="$1" '$0 == fence { on = 0 } on; $0 == fence kind { on = 1 }' "$page"; }
block python >hash.py
block jsonl >cases.jsonl
echo 'Be strict.' >rubric.md
python3 hash.py cases.jsonl rubric.md >figures
block text | diff - figures

git init -q .
printf '[sets.vector]\ncases = ["cases.jsonl"]\ngraders = ["rubric.md"]\n' >heldout.toml
"$HELDOUT" bump >/dev/null
while read -r figure; do
  grep -qF "$figure" heldout.lock || { echo "The lock lacks $figure" >&2; exit 1; }
done <figures
echo "The documented hash, derived id and fingerprint match the binary's"
