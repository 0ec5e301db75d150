"""Checks the binary against the sample case files and their expected.json."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

REFUSALS = {"tables/cases.sqlite": "SQLite", "lm-eval/tasks/": "lm-eval task"}
# The queue is a variable beside the ticket, so the ticket alone is only most of the input.
TWO_VARIABLES = ["from-docs/openai-evals/api-items.jsonl", "promptfoo/promptfooconfig.metrics.yaml"]
# The files of a group hold the same fields, so they must have one hash.
SAME_HASH = [
    ["task/", "deepeval/", "inspect-ai/dataset.", "tables/cases.xlsx", "tables/cases.parquet"],
    ["promptfoo/tests.", "promptfoo/promptfooconfig.yaml", "promptfoo/promptfooconfig.file-"],
    ["from-docs/langsmith/cli-export.json", "from-docs/langsmith/examples.jsonl"],
]


def main(heldout: str, samples: Path, pasted: Path) -> None:
    # With every input pasted into one file, the findings show which cases are held out.
    lines = (samples / "task/cases.jsonl").read_text(encoding="utf-8").splitlines()
    ids = {}
    with pasted.open("w", encoding="utf-8") as out:
        for number, case in enumerate(map(json.loads, lines), 1):
            ids[number] = case["id"]
            print(json.dumps({"text": case["input"]}), file=out)

    hashes = {}
    files = json.loads((samples / "expected.json").read_text(encoding="utf-8"))["files"]
    files = {name: file for name, file in files.items() if file["kind"] in ("cases", "config")}
    for name, file in files.items():
        command = [heldout, "scan", "--format", "json", "--cases", name, str(pasted)]
        ran = subprocess.run(command, cwd=samples, capture_output=True, text=True, check=False)
        cause = next((cause for start, cause in REFUSALS.items() if name.startswith(start)), None)
        if cause:
            assert ran.returncode == 2 and cause in ran.stderr, (name, ran.stderr)
            continue
        assert ran.returncode == 1, (name, ran.stderr)
        report = json.loads(ran.stdout)
        hashes[name] = report["sets"][0]["hash"]
        assert sum(report["sets"][0]["cases"].values()) == file["cases"], name
        held_out = file["heldout_ids"] if file["split_in_file"] else list(ids.values())
        rules = ["leak-exact", "leak-near"] if name in TWO_VARIABLES else ["leak-exact"]
        leaks = [finding for finding in report["findings"] if finding["rule"] in rules]
        assert sorted(ids[leak["line"]] for leak in leaks) == held_out, (name, leaks)
        named = [leak["case"] == ids[leak["line"]] for leak in leaks]
        assert named == [file["ids_in_file"]] * len(leaks), (name, leaks)

    for group in SAME_HASH:
        found = {name: hash_ for name, hash_ in hashes.items() if name.startswith(tuple(group))}
        assert len(found) >= len(group) and len(set(found.values())) == 1, found
    print(f"{len(hashes)} case files read right, {len(files) - len(hashes)} refused with the cause")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(sys.argv[2]), Path(scratch) / "pasted.jsonl")
