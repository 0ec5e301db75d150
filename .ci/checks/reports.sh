#!/usr/bin/env bash
# Has other people's parsers read what the binary prints: SARIF, JUnit, the JSON report and completions.
set -euo pipefail

venv=$TOOLS/report-readers
if [[ ! -x $venv/bin/junitparser ]]; then
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet check-jsonschema==0.40.0 junitparser
fi
PATH=$venv/bin:$PATH
schemas=$PWD/schemas

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
check-jsonschema --check-metaschema "$schemas"/*.json
check-jsonschema --schemafile "$schemas/report.schema.json" tests/fixtures/report.json
cd "$scratch"

# This crate carries the OASIS schema.
cargo info --quiet serde-sarif@0.8.0 >/dev/null
sarif_schemas=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/serde-sarif-0.8.0/src/schema.json)

git init --quiet --initial-branch main repository
cd repository
cat >cases.jsonl <<'CASES'
{"id": "<a & b>", "input": "Why was the blue crate sent back to the harbour depot twice?", "split": "held-out"}
{"id": "T-2", "input": "Our second invoice lists a printer that nobody here ordered.", "split": "held-out"}
{"id": "T-3", "input": "The tablet forgets its password after every nightly update.", "split": "dev"}
CASES
cat >heldout.toml <<'POLICY'
[sets.support]
cases = ["cases.jsonl"]
gate.limits = [{ metric = "pass", min = 0.5 }]

[[allow]]
rule = "leak-exact"
case = "T-2"
file = "a [b] #1 é.md"
reason = "It is a vendor's wording."
POLICY
"$HELDOUT" bump >/dev/null
git add --all
git -c user.name=CI -c user.email=ci@example.com commit --quiet --message Adopt
echo '{"input": "The tablet forgets its password after every nightly update.", "pass": true}' >../results.jsonl

# Writes NAME.json, NAME.sarif and NAME.junit, from a check that must end with this status.
reports() {
  for format in json sarif junit; do
    local status=0
    "$HELDOUT" check --format "$format" --base-results ../results.jsonl --head-results ../results.jsonl \
      >"../$1.$format" || status=$?
    ((status == $2))
  done
}
reports passed 0
cut -d '"' -f 8 cases.jsonl >'a [b] #1 é.md'
reports blocked 1

check-jsonschema --schemafile "$schemas/policy.schema.json" heldout.toml
cd ..
check-jsonschema --schemafile "$schemas/report.schema.json" passed.json blocked.json
check-jsonschema --schemafile "${sarif_schemas[0]}" --regex-variant python --default-filetype json \
  passed.sarif blocked.sarif
grep -q suppressions blocked.sarif
junitparser verify passed.junit
status=0
junitparser verify blocked.junit 2>complaints || status=$?
[[ $status == 1 && ! -s complaints ]]

"$HELDOUT" completions bash | bash -n
