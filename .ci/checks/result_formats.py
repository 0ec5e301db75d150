"""Runs `record` and `compare` on every results file that a folder's expected.json describes.

Usage: result_formats.py HELDOUT FOLDER
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PLAIN_CASES = "task/cases.jsonl"
# The case files that each tool ran, by the start of a results file's name. The first match counts.
OWN_CASES = {
    "deepeval/": ["deepeval/goldens.json", "deepeval/goldens.csv"],
    "from-docs/braintrust/": ["from-docs/braintrust/dataset.json"],
    "inspect-ai/head-chat": ["inspect-ai/dataset-chat.jsonl"],
    "inspect-ai/head-noids": ["inspect-ai/dataset-noids.jsonl"],
    "inspect-ai/": ["inspect-ai/dataset.jsonl"],
    "lm-eval/": ["lm-eval/cases.jsonl"],
    "promptfoo/head-metrics": ["promptfoo/promptfooconfig.metrics.yaml"],
    "promptfoo/head-noids": ["promptfoo/promptfooconfig.noids.yaml"],
    "promptfoo/": ["promptfoo/promptfooconfig.yaml", "promptfoo/promptfooconfig.file-csv.yaml"],
    "pydantic-evals/": ["pydantic-evals/cases.yaml"],
    "pytest/": ["pytest/cases.jsonl"],
    "task/": ["task/cases.csv"],
}
REFUSALS = {
    "inspect-ai/head-aborted.eval": "stopped early",
    "promptfoo/head-heldout-only.json": "lacks 30 of the 30 open cases",
    "pytest/head-noids.xml": "never paired by position",
}

heldout, folder = sys.argv[1], Path(sys.argv[2])
expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))["files"]
plain = [json.loads(line) for line in (folder / PLAIN_CASES).read_text("utf-8").splitlines()]
held_out = {case["id"]: case["input"] for case in plain if case["split"] != "dev"}


def run(*arguments: str | Path) -> tuple[int, str]:
    done = subprocess.run([heldout, *arguments], capture_output=True, encoding="utf-8", check=False)
    output = done.stdout + done.stderr
    assert not any(text[:20] in output for text in held_out.values()), "held-out text in output"
    return done.returncode, output


def refused(cause: str, *arguments: str | Path) -> None:
    code, output = run(*arguments)
    assert code in (1, 2) and cause in output, f"wanted a refusal with {cause!r}, got: {output}"


def check_answer(file: str, cases: str, answer: dict[str, Any], *options: str) -> None:
    """Totals come from the stamped rows; fixed and broken from a comparison with the base."""
    with tempfile.TemporaryDirectory() as scratch:
        base, head = Path(scratch, "base"), Path(scratch, "head")
        of_set = ("--cases", folder / cases)
        code, output = run("record", folder / file, "-o", head, *of_set, *options)
        assert code == 0, output
        stamped = head.read_text(encoding="utf-8")
        assert not any(case["input"][:20] in stamped for case in plain), "case text in a stamp"
        rows = [json.loads(line) for line in stamped.splitlines()[1:]]
        passed = sum(row.get("scores", {}).get("pass", 0) for row in rows)
        assert {"passed": passed, "rows": len(rows)} == answer["overall"], (passed, len(rows))
        if not expected[cases]["ids_in_file"]:
            return
        for status, key in (("error", "error_ids"), ("skipped", "skipped_ids")):
            ids = sorted(row["id"] for row in rows if row.get("status") == status)
            assert ids == answer.get(key, []), (status, ids)

        assert run("record", folder / "task/base.jsonl", "-o", base, *of_set)[0] == 0
        code, output = run("compare", base, head, *of_set, "--format", "json")
        assert code == 0, output
        report = json.loads(output)["sets"][0]
        for key in ("fixed", "broken"):
            assert report[key] == [i for i in answer.get(key, []) if i not in held_out], report[key]
        unscored = set(answer.get("error_ids", []) + answer.get("skipped_ids", [])) - set(held_out)
        rate = answer["dev"]["passed"] / (answer["dev"]["rows"] - len(unscored))
        headline = report["scores"][0]
        assert abs(headline["head"]["estimate"] - rate) < 1e-9, headline
        assert (headline["metric"], headline["cases"]) == ("pass", 30 - len(unscored)), headline


def check(file: str, cases: str, answer: dict[str, Any]) -> None:
    compare = ("compare", folder / file, folder / file, "--cases", folder / cases)
    if answer["kind"] == "summary":
        refused("samples_*.jsonl", *compare)
    elif file in REFUSALS:
        refused(REFUSALS[file], "record", folder / file, "-o", "unused", "--cases", folder / cases)
    elif "groups" in answer:
        for variant, its_answer in answer["groups"].items():
            refused(variant, *compare)
            check_answer(file, cases, its_answer, "--variant", variant)
    else:
        check_answer(file, cases, answer)
        lacks_inputs = file.startswith("task/") or (file.endswith(".xml") and "textids" not in file)
        if lacks_inputs:
            refused("heldout record", *compare)
        else:
            code, output = run(*compare)
            assert code == 0, output


def main() -> int:
    checked = failed = 0
    for file, answer in expected.items():
        if answer["kind"] not in ("results", "summary"):
            continue
        own = next(files for start, files in OWN_CASES.items() if file.startswith(start))
        for cases in [PLAIN_CASES, *own]:
            checked += 1
            try:
                check(file, cases, answer)
            except AssertionError as error:
                failed += 1
                print(f"{file} against {cases}: {error}")
    print(f"{checked - failed} of {checked} pairs of results and cases give their answer")
    return int(failed > 0 or checked == 0)


if __name__ == "__main__":
    sys.exit(main())
