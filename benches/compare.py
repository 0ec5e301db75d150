"""`compare` on two files of a million rows, beside Python merely parsing them."""

from __future__ import annotations

import json
import random
import sys
from pathlib import Path

import measure

ROWS = 1_000_000
LABELS = ["billing", "shipping", "account", "technical"]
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


SCENARIOS = [a_million_rows]
