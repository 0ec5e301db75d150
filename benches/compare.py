"""`compare` on large results, in the shape of each harness."""

from __future__ import annotations

import json
import random
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import measure
from inputs import LABELS, Case, Prose, make_cases, write_rows

ROWS = 1_000_000
PARSE = "import json, sys\nfor f in sys.argv[1:]:\n    for line in open(f): json.loads(line)"


def write_inputs(folder: Path, cases: int, repeats: int) -> None:
    chance = random.Random(1)

    def text(case: int) -> str:
        return f"Order {case * 7919 % 1_000_003} has not arrived, and ticket {case} is unanswered."

    with (folder / "cases.jsonl").open("w", encoding="utf-8") as file:
        for case in range(cases):
            row = {"id": f"T-{case}", "input": text(case), "expected": LABELS[case % 4]}
            print(json.dumps(row), file=file)
    for side, accuracy in (("base", 0.8), ("head", 0.81)):
        with (folder / f"{side}.jsonl").open("w", encoding="utf-8") as file:
            for case in (case for _ in range(repeats) for case in range(cases)):
                passed = chance.random() < accuracy
                result = {
                    "input": text(case),
                    "prediction": LABELS[(case + (not passed)) % 4],
                    "pass": passed,
                    "latency_ms": chance.randrange(100, 900),
                }
                print(json.dumps(result), file=file)


def a_million_rows(heldout: str, scratch: Path) -> None:
    of_cases = ("--cases", "cases.jsonl")
    columns = ("Rows", "Results", "Wall", "CPU", "Memory", "CPU against Python's parse")
    measure.table("`compare` on two files of a million rows", *columns)
    for repeats in (100, 1):
        write_inputs(scratch, ROWS // repeats, repeats)
        for side in ("base", "head"):
            measure.once(scratch, [heldout, "record", f"{side}.jsonl", "-o", side, *of_cases])
        for kind, suffix in (("plain", ".jsonl"), ("stamped", "")):
            files = (f"base{suffix}", f"head{suffix}")
            parse = measure.once(scratch, [sys.executable, "-c", PARSE, "cases.jsonl", *files])
            own = measure.once(scratch, [heldout, "compare", *files, *of_cases])
            figures = (f"{own.wall:.1f} s", f"{own.cpu:.1f} s", f"{own.memory:.0f} MB")
            shape = f"{ROWS // repeats:,} cases × {repeats}"
            measure.row(shape, kind, *figures, f"{own.cpu / parse.cpu:.2f}")


def promptfoo(case: Case) -> object:
    test = {"description": case["id"], "vars": {"ticket": case["input"]}}
    return {"testCase": test, "success": True, "score": 1, "response": {"output": case["expected"]}}


def inspect(case: Case) -> object:
    return {**case, "target": case["expected"], "scores": {"match": {"value": "C"}}}


def pydantic_evals(case: Case) -> object:
    assertions = {"right": {"value": True, "source": {"name": "EqualsExpected"}}}
    return {"name": case["id"], "inputs": case["input"], "assertions": assertions}


def deepeval(case: Case) -> object:
    return {"name": case["id"], "input": case["input"], "success": True}


def lm_eval(case: Case) -> object:
    return {"doc_id": 0, "doc": case, "metrics": ["exact_match"], "exact_match": 1}


def braintrust(case: Case) -> object:
    return {**case, "span_id": case["id"], "root_span_id": case["id"], "scores": {"right": 1}}


def junit(case: Case) -> str:
    properties = f'<properties><property name="input" value="{case["input"]}"/></properties>'
    return f'<testcase name="test[{case["id"]}]">{properties}</testcase>\n'


def texts_by_harness(cases: Sequence[Case]) -> dict[str, str]:
    def of(shape: Callable[[Case], object]) -> list[object]:
        return list(map(shape, cases))

    def lines(shape: Callable[[Case], object]) -> str:
        return "\n".join(map(json.dumps, of(shape)))

    return {
        "plain": lines(lambda case: {**case, "pass": True}),
        "promptfoo": json.dumps({"evalId": "a", "results": {"results": of(promptfoo)}}),
        "Inspect": json.dumps({"status": "success", "eval": {}, "samples": of(inspect)}),
        "pydantic-evals": json.dumps({"cases": of(pydantic_evals), "failures": []}),
        "DeepEval": json.dumps({"testCases": of(deepeval)}),
        "lm-eval": lines(lm_eval),
        "Braintrust": lines(braintrust),
        "JUnit": f"<testsuite>{''.join(map(junit, cases))}</testsuite>",
    }


def results_formats(heldout: str, scratch: Path) -> None:
    cases = make_cases(100_000, Prose(3).sentence, ids=True)
    write_rows(scratch / "cases.jsonl", cases)
    runs = {}
    for name, text in texts_by_harness(cases).items():
        (scratch / name).write_text(text, encoding="utf-8")
        command = [heldout, "compare", name, name, "--cases", "cases.jsonl"]
        # Results that are refused have no time worth printing.
        subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        runs[name] = partial(measure.once, scratch, command)
    measure.table("`compare` on 100,000 rows", "Results", "Wall", "Memory", "Against plain")
    costs = measure.medians(3, *runs.values())
    for name, cost in zip(runs, costs):
        ratio = cost.wall / costs[0].wall
        measure.row(name, f"{cost.wall:.1f} s", f"{cost.memory:.0f} MB", f"{ratio:.2f}")


SCENARIOS = [results_formats, a_million_rows]
