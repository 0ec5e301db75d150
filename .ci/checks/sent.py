"""Leaks at run time, with the real harnesses: a clean system has none, and a leaky one is caught.

Each system draws on a store that no scanned file holds. It is outside the repository, and has either
the pages of a handbook or the eval's own cases.

Usage: sent.py HELDOUT TOOLS
"""

import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from recipes import (
    CASES,
    OPEN,
    Recipe,
    adopted,
    documented,
    heldout,
    jsonl,
    promptfoo_files,
    python_files,
    serve_model,
)

HANDBOOK = [
    {
        "input": "Questions about an invoice, a refund or a card go to one queue.",
        "expected": "billing",
    },
    {
        "input": "A parcel that is late, held or lost is for the couriers' desk.",
        "expected": "shipping",
    },
    {"input": "The queues are billing, shipping and technical.", "expected": "technical"},
]
OWN_CASES = [{"input": text, "expected": label} for _, text, label, _ in CASES]

# An agent that searches twice with the ticket itself, with a tool that repeats the query. A model
# grades it, and is shown the ticket and the answer.
AGENT = """
import json, os
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import model_graded_fact
from inspect_ai.solver import solver
from inspect_ai.tool import tool
from app import route

@tool
def search():
    async def execute(query: str):
        '''Search the store.

        Args:
            query: What to look for.
        '''
        return json.dumps({"query": query, "hits": list(map(json.loads, open(os.environ["STORE"])))})
    return execute

@solver
def agent():
    async def solve(state, generate):
        call = lambda: ModelOutput.for_tool_call("mock", "search", {"query": state.input_text})
        outputs = [call(), call(), ModelOutput.from_content("mock", route(state.input_text))]
        model = get_model("mockllm/model", custom_outputs=outputs, memoize=False)
        for output in outputs:
            output.usage = ModelUsage()
        _, state.output = await model.generate_loop(state.messages, tools=[search()])
        return state
    return solve

@task
def support():
    grades = [ModelOutput.from_content("mock", "GRADE: C") for _ in range(20)]
    for grade in grades:
        grade.usage = ModelUsage()
    grader = get_model("mockllm/model", custom_outputs=grades, memoize=False)
    template = "Q: {question}\\nA: {criterion}\\n\\nQ: {question}\\nA: {answer}\\n{instructions}"
    scorer = model_graded_fact(template=template, model=grader)
    return Task(dataset=json_dataset("cases.jsonl"), solver=agent(), scorer=scorer)

"""
RETRIEVING_PROVIDER = """
module.exports = class {
  id() { return "mock"; }
  async callApi(prompt) {
    const rows = require("fs").readFileSync(process.env.STORE, "utf8").trim().split("\\n");
    const context = rows.map(JSON.parse).map((row) => `${row.input}\\nQueue: ${row.expected}`);
    const messages = [{ role: "system", content: context.join("\\n\\n") }, { role: "user", content: prompt }];
    return { output: "billing", prompt: messages };
  }
};
"""


def few_shot_files(store: Path) -> dict[str, str]:
    task = documented("lm-eval")["evals/tasks/support.yaml"]
    task = task.replace("{test: evals/cases.jsonl}", f"{{test: evals/cases.jsonl, train: {store}}}")
    shots = len(store.read_text(encoding="utf-8").splitlines())
    task += f"fewshot_split: train\nnum_fewshot: {shots}\n"
    return python_files("expected") | {"evals/tasks/support.yaml": task}


def check(harness: str, rows: list[dict[str, str]], model: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store.jsonl")
        store.write_text(jsonl(rows), encoding="utf-8")

        def with_store(code: str, variable: str) -> str:
            return code.replace(variable, json.dumps(os.fspath(store)))

        agent = {"evals/task.py": with_store(AGENT, 'os.environ["STORE"]')}
        provider = {"src/provider.cjs": with_store(RETRIEVING_PROVIDER, "process.env.STORE")}
        files, tools = {
            "lm-eval": (few_shot_files(store), "lm-eval-venv"),
            "Inspect": (python_files("target") | agent, "recipes-venv"),
            "promptfoo": (promptfoo_files(inline=False) | provider, "promptfoo-0.121.20"),
        }[harness]
        is_leaky = rows is OWN_CASES
        with adopted(Recipe(harness, files, tools), model) as (_, run):
            # The release runs every case, so one run shows both the open and the held-out ones.
            output = run(heldout, "release", "v1", "--format", "json", status=int(is_leaky))
    report = json.loads(output)
    requests = report["sets"][0]["requests"]
    assert requests == {"rows": len(CASES), "recorded": len(CASES), "partly_searched": 0}, report
    found = [it for it in report["findings"] if it["rule"] == "leak-at-run-time"]
    levels = sorted((it["case"], it["level"]) for it in found)
    # Each case is its own example, and each held-out one is in the others' requests too.
    expected = [(case[0], "warning") for case in CASES[:OPEN]]
    expected += sorted(2 * [(case[0], "error") for case in CASES[OPEN:]])
    assert levels == (expected if is_leaky else []), found
    print(f"{harness}: {len(found)} findings in a {'leaky' if is_leaky else 'clean'} run")


def main() -> None:
    model = serve_model()
    runs = [
        (it, rows) for it in ("lm-eval", "Inspect", "promptfoo") for rows in (HANDBOOK, OWN_CASES)
    ]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda run: check(run[0], run[1], model), runs))


if __name__ == "__main__":
    main()
