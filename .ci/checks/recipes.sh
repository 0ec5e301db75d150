#!/usr/bin/env bash
# The recipes in docs/harnesses.md must work as they are written, with the real harnesses, and the
# cases in the requests that those record must be found.
set -euo pipefail

# Each has a virtualenv of its own where its dependencies conflict with the others'.
python_tools() {
  local venv=$TOOLS/$1-venv
  shift
  [[ -d $venv ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install -q --no-compile --disable-pip-version-check "$@"
}
node_tools() {
  local folder=$TOOLS/$1-$2 package=$1@$2
  [[ -x $folder/node_modules/.bin/$1 ]] && return
  shift 2
  npm install --prefix "$folder" --no-audit --no-fund --loglevel=error "$package" "$@"
}

# The installs mostly wait for the network, so they run side by side.
jobs=()
python_tools recipes inspect-ai==0.3.299 pytest==9.2.0 pydantic-evals==2.85.0 & jobs+=($!)
python_tools deepeval deepeval==4.3.1 & jobs+=($!)
python_tools lm-eval 'lm-eval[api]==0.4.13' & jobs+=($!)
node_tools vitest 4.1.12 & jobs+=($!)
# The optional packages are SDKs of model vendors, but for the database's native part.
node_tools promptfoo 0.121.20 --omit=optional "@libsql/linux-$(node -p process.arch)-gnu@0.5.29" &
jobs+=($!)
for job in "${jobs[@]}"; do wait "$job"; done

python3 .ci/checks/recipes.py "$HELDOUT" "$TOOLS"
python3 -B .ci/checks/sent.py "$HELDOUT" "$TOOLS"
