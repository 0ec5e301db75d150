#!/usr/bin/env bash
# Lints both actions, our workflows, the recipes in the docs and the workflows that `init` writes.
set -euo pipefail

venv=$TOOLS/workflow-linters
if [[ ! -x $venv/bin/pre-commit ]]; then
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet zizmor==1.34.0 check-jsonschema==0.40.0 pre-commit
fi
PATH=$venv/bin:$TOOLS/actionlint/bin:$PATH
if ! command -v actionlint >/dev/null; then
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$TOOLS/actionlint" --channel conda-forge actionlint
  else
    GOBIN=$TOOLS/actionlint/bin go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
  fi
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
project=$scratch/project
workflows=$project/.github/workflows
mkdir -p "$project"
cp -R action.yml Dockerfile setup .github "$project"
git init --quiet "$project"

# Every YAML block of the docs that starts with `name:` is a whole workflow.
awk -v folder="$workflows" '
  /^```/ { file = ""; first = ($0 == "```yaml"); next }
  first { if (/^name:/) file = folder "/recipe-" ++count ".yml"; first = 0 }
  file { print > file }
' <(git grep -h '' -- README.md docs/'*.md')
test -f "$workflows/recipe-1.yml"

# Writes what `init` makes of a repository with this policy and Git LFS, or with neither.
starter() (
  git init --quiet --initial-branch main "$scratch/$1" && cd "$scratch/$1"
  mkdir evals
  for n in {1..8}; do echo "{\"id\": \"T-$n\", \"input\": \"Question $n?\", \"expected\": \"$n\"}"; done >evals/cases.jsonl
  if [[ -n $2 ]]; then
    printf '%b' "$2" >heldout.toml
    echo '*.parquet filter=lfs' >.gitattributes
  fi
  "$HELDOUT" init "${@:3}" >/dev/null
  cp .github/workflows/heldout.yml "$workflows/$1.yml"
)
starter plain ''
starter with-evals '[sets.evals]\ncases = ["evals/cases.jsonl"]\nrun = "true"\n'
starter sealed '' --seal --key-file "$scratch/key"
starter sealed-with-evals '[sets.evals]\ncases = ["evals/cases.jsonl"]\nrun = "true"\n' --seal --key-file "$scratch/key"
grep -q 'needs: evals' "$workflows/sealed-with-evals.yml"
grep -q "require-results: .*needs.evals.result != 'success'" "$workflows/sealed-with-evals.yml"
grep -q 'heldout run' "$workflows/with-evals.yml"
grep -q 'lfs fetch' "$workflows/with-evals.yml"

check-jsonschema --builtin-schema vendor.github-actions action.yml setup/action.yml
check-jsonschema --builtin-schema vendor.github-workflows "$workflows"/*.yml
check-jsonschema --builtin-schema vendor.dependabot .github/dependabot.yml
pre-commit validate-manifest .pre-commit-hooks.yaml
(cd "$project" && zizmor --offline --quiet .)

# actionlint knows the inputs and outputs of a local action only.
sed -i -E 's|uses: YOUR_ORG/heldout/?(setup)?@main|uses: ./\1|' "$workflows"/*.yml
(cd "$project" && actionlint)

# The Marketplace refuses a longer description.
awk '/^description:/ && length($0) - length("description: ") >= 125 { exit 1 }' action.yml
