#!/usr/bin/env bash
# The recipes in docs/harnesses.md must work as they are written, with the real harnesses.
set -euo pipefail

python_tools="$TOOLS/recipes-venv"
node_tools="$TOOLS/promptfoo-0.121.20"

[ -d "$python_tools" ] || python3 -m venv "$python_tools"
"$python_tools/bin/pip" install -q --no-compile --disable-pip-version-check \
  inspect-ai==0.3.299 pytest==9.2.0 pydantic-evals==2.85.0

# The optional packages are SDKs of model vendors, but for the database's native part.
if [ ! -x "$node_tools/node_modules/.bin/promptfoo" ]; then
  native="@libsql/linux-$(node -p process.arch)-gnu@0.5.29"
  npm install --prefix "$node_tools" --omit=optional --no-audit --no-fund --loglevel=error \
    promptfoo@0.121.20 "$native"
fi

python3 .ci/checks/recipes.py "$HELDOUT" "$python_tools" "$node_tools/node_modules"
