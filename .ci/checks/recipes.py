"""Plays a pull request with each recipe of docs/harnesses.md, through `heldout run` and `check`.

The stand-in for a model routes a ticket by the keywords in its prompt. The pull request adds a
keyword to the prompt, and changes the code to fail on one case, so both must differ by side.
The app is an editable install, so the base would run head's code unless heldout redirects it.

Usage: recipes.py HELDOUT TOOLS [HARNESS...]
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import venv
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

heldout, tools = (Path(argument).absolute() for argument in sys.argv[1:3])
DOCS = Path("docs/harnesses.md").read_text(encoding="utf-8")

TICKETS = [
    ("The invoice for April lists two seats although only one person works here.", "billing"),
    ("A courier left my parcel at a bakery that has since closed down.", "shipping"),
    ("Der Export stürzt ab,\nsobald die Tabelle größer als 500 Zeilen ist.", "technical"),
    ("The refund you promised in spring never reached my statement.", "billing"),
    ("Tracking for the parcel has shown one warehouse scan since the holiday.", "shipping"),
    ("Dark mode makes the toolbar icons vanish on a second monitor.", "technical"),
    ("Who approves a refund when the card that paid has expired?", "billing"),
    ("Notifications keep ringing at night despite the quiet hours setting.", "technical"),
    ("Customs is holding our parcel because a declaration form went missing.", "shipping"),
    ("Our accountant needs the tax number printed on every invoice.", "billing"),
]
OPEN = 8
CASES = [
    (f"T-{n:03}", text, label, {"split": "dev" if n <= OPEN else "held-out"})
    for n, (text, label) in enumerate(TICKETS, 1)
]

PYTHON_APP = {
    "src/app/__init__.py": """
from pathlib import Path

OUTAGE = "nothing"

def route(ticket):
    if OUTAGE in ticket:
        raise RuntimeError("503")
    rules = (Path(__file__).parents[2] / "prompts/system.md").read_text().splitlines()
    return next((rule.split()[1] for rule in rules if rule.split()[0] in ticket), "technical")
""",
    "src/app/agent.py": """
from inspect_ai.model import ModelOutput
from inspect_ai.solver import solver
from . import route

@solver
def router():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("mock", route(state.input_text))
        return state
    return solve
""",
}
PROVIDER = """
const OUTAGE = "nothing";
module.exports = class {
  id() { return "mock"; }
  async callApi(prompt, { vars: { ticket } }) {
    if (ticket.includes(OUTAGE)) return { error: "503" };
    const rules = prompt.split("\\n").map((rule) => rule.split(" ")).filter((r) => r.length == 2);
    return { output: rules.find(([word]) => ticket.includes(word))?.[1] ?? "technical" };
  }
};
"""
NODE_APP = """
import { readFileSync } from "node:fs";
const OUTAGE = "nothing";
export async function route(ticket) {
  if (ticket.includes(OUTAGE)) throw new Error("503");
  const rules = readFileSync("prompts/system.md", "utf8").split("\\n").map((r) => r.split(" "));
  return rules.find(([word, queue]) => queue && ticket.includes(word))?.[1] ?? "technical";
}
"""
# With its telemetry off, promptfoo still posts one event to say so.
OFFLINE = 'globalThis.fetch = async () => { throw new Error("offline"); };'


def jsonl(rows: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def promptfoo_files(inline: bool) -> dict[str, str]:
    tests = [
        {
            "description": name,
            "vars": {"ticket": text},
            "assert": [{"type": "equals", "value": label}],
            "metadata": marks,
        }
        for name, text, label, marks in CASES
    ]
    config = {
        "prompts": ["file://prompts/system.md"],
        "providers": ["file://src/provider.cjs"],
        "tests": tests if inline else "file://tests.jsonl",
    }
    files = {"promptfooconfig.yaml": json.dumps(config, indent=1), "src/provider.cjs": PROVIDER}
    return files if inline else files | {"tests.jsonl": jsonl(tests)}


def python_files(expected: str) -> dict[str, str]:
    rows = [{"id": c[0], "input": c[1], expected: c[2], "metadata": c[3]} for c in CASES]
    return PYTHON_APP | {"evals/cases.jsonl": jsonl(rows)}


def pydantic_files() -> dict[str, str]:
    rows = [
        {"name": c[0], "inputs": c[1], "expected_output": c[2], "metadata": c[3]} for c in CASES
    ]
    dataset = {"name": "support", "cases": rows, "evaluators": ["EqualsExpected"]}
    return PYTHON_APP | {"evals/cases.json": json.dumps(dataset, indent=1)}


def vitest_files() -> dict[str, str]:
    rows = [{"id": c[0], "input": c[1], "expected": c[2], **c[3]} for c in CASES]
    return {"src/app.mjs": NODE_APP, "evals/cases.json": json.dumps(rows, indent=1)}


def deepeval_files() -> dict[str, str]:
    rows = [
        {"name": c[0], "input": c[1], "expected_output": c[2], "additional_metadata": c[3]}
        for c in CASES
    ]
    return PYTHON_APP | {"evals/goldens.json": json.dumps(rows, indent=1)}


class Model(BaseHTTPRequestHandler):
    """The same stand-in, as a chat API."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt, *_, ticket = (message["content"] for message in request["messages"])
        rules = [rule.split() for rule in prompt.splitlines() if " " in rule]
        queue = next((queue for word, queue in rules if word in ticket), "technical")
        self.send_response(200)
        self.end_headers()
        answer = {"choices": [{"index": 0, "message": {"content": queue}}]}
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve_model() -> str:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1/chat/completions"


@dataclass
class Recipe:
    harness: str
    files: dict[str, str]
    tools: str  # the folder that has the harness
    has_errors: bool = True  # whether its results can say that the app raised


def documented(harness: str) -> dict[str, str]:
    """The code blocks of a section, by the file name in their first line."""
    section = DOCS.split(f"\n## {harness}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"```\w+\n(?:#|//) (\S+)\n(.*?)```", section, re.DOTALL))


def install(repo: Path, source: Path) -> None:
    if (source / "node_modules").exists():
        (repo / "node_modules").symlink_to(source / "node_modules")
        return
    # A virtualenv with the harness, and with the app as an editable install leaves it.
    venv.create(repo / ".venv", symlinks=True)
    packages = next(source.glob("lib/*/site-packages"))
    paths = next(repo.glob(".venv/lib/*/site-packages")) / "app.pth"
    paths.write_text(f"{packages}\n{repo / 'src'}\n", encoding="utf-8")
    for name in ("inspect", "pytest", "deepeval", "lm_eval"):
        if (script := source / "bin" / name).exists():
            copy = repo / ".venv/bin" / name
            copy.write_text(script.read_text().replace(str(source), str(repo / ".venv")))
            copy.chmod(0o755)


@contextmanager
def adopted(recipe: Recipe, model: str) -> Iterator[tuple[Path, Callable[..., str]]]:
    """A repository with the recipe, on a new branch, and a function that runs a command in it."""
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch, "repo")
        Path(scratch, "offline.cjs").write_text(OFFLINE, encoding="utf-8")
        environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT")} | {
            "HOME": scratch,
            "GIT_CONFIG_NOSYSTEM": "1",
            "NODE_OPTIONS": f"--require {scratch}/offline.cjs --no-warnings",
            "PROMPTFOO_DISABLE_TELEMETRY": "1",
            "PROMPTFOO_DISABLE_UPDATE": "1",
            "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
            "HF_HUB_OFFLINE": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "INSPECT_EVAL_MODEL": "mockllm/model",
            "BASE_URL": model,
            "no_proxy": "127.0.0.1",
        }

        def run(*command: str | Path, status: int = 0) -> str:
            done = subprocess.run(
                command, cwd=repo, env=environment, capture_output=True, text=True, check=False
            )
            assert done.returncode == status, f"{command}\n{done.stdout}\n{done.stderr}"
            return done.stdout

        files = documented(recipe.harness) | recipe.files
        files["prompts/system.md"] = "invoice billing\nparcel shipping\n{{ticket}}\n"
        files[".gitignore"] = ".venv\nnode_modules\n"
        for name, text in files.items():
            (repo / name).parent.mkdir(parents=True, exist_ok=True)
            (repo / name).write_text(text, encoding="utf-8")
        install(repo, tools / recipe.tools)

        run("git", "init", "-q", "-b", "main")
        run(heldout, "bump")
        run("git", "add", "-A")
        run("git", "-c", "user.name=CI", "-c", "user.email=ci@example.com", "commit", "-qm", "Base")
        run("git", "checkout", "-qb", "change")
        yield repo, run


def play(recipe: Recipe, model: str) -> dict[str, Any]:
    """Gives the set's part of the report on the pull request."""
    with adopted(recipe, model) as (repo, run):
        for name in [*recipe.files, "prompts/system.md"]:
            text = (repo / name).read_text(encoding="utf-8")
            edited = text.replace('"nothing"', '"bakery"') if recipe.has_errors else text
            edited = edited.replace("invoice billing\n", "invoice billing\nrefund billing\n")
            (repo / name).write_text(edited, encoding="utf-8")
        run(heldout, "run")
        report = json.loads(run(heldout, "check", "--require-results", "--format", "json"))
        assert [finding["rule"] for finding in report["findings"]] == ["no-owner"], report
        assert "??" not in run("git", "status", "--short"), "the harness left files behind"
        first: dict[str, Any] = report["sets"][0]
        return first


def check(recipe: Recipe, model: str) -> None:
    report = play(recipe, model)
    part = report["parts"][0]
    assert (report["fixed"], report["broken"]) == (["T-004", "T-007"], []), report
    errors = (part["base_errors"], part["head_errors"])
    assert (part["cases"], errors) == (OPEN, (0, int(recipe.has_errors))), part
    print(f"{recipe.harness}: the documented recipe works")


def main() -> None:
    recipes = [
        Recipe("lm-eval", python_files("expected"), "lm-eval-venv", has_errors=False),
        Recipe("DeepEval", deepeval_files(), "deepeval-venv", has_errors=False),
        Recipe("promptfoo", promptfoo_files(inline=True), "promptfoo-0.121.20"),
        Recipe("promptfoo", promptfoo_files(inline=False), "promptfoo-0.121.20"),
        Recipe("Vitest", vitest_files(), "vitest-4.1.12"),
        Recipe("Inspect", python_files("target"), "recipes-venv"),
        Recipe("pytest", python_files("expected"), "recipes-venv"),
        Recipe("pydantic-evals", pydantic_files(), "recipes-venv"),
        Recipe("Your own script", python_files("expected"), "recipes-venv"),
    ]
    assert DOCS.count("# heldout.toml\n") == len({recipe.harness for recipe in recipes})
    model = serve_model()
    wanted = [recipe for recipe in recipes if recipe.harness in sys.argv[3:]] or recipes
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda recipe: check(recipe, model), wanted))


if __name__ == "__main__":
    main()
