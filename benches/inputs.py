"""Made-up cases, in every format, and repositories that hold them."""

import csv
import importlib
import itertools
import json
import random
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from measure import once

Case = dict[str, str]

LABELS = ["billing", "shipping", "account", "technical"]
POLICY = '[sets.support]\ncases = ["evals/{}"]\n'
PROMPTFOO_CONFIG = "promptfooconfig.yaml"
PROMPTFOO_TEST = """\
  - description: {id}
    vars:
      ticket: {input}
    assert:
      - type: equals
        value: {expected}
"""


class Prose:
    """Made-up words with the skewed frequencies of real ones."""

    def __init__(self, seed: int) -> None:
        shape = random.Random(0)
        syllables = [
            a + b for a in "bcdfghklmnprstvw" for b in ("a", "e", "i", "o", "u", "er", "an")
        ]
        self.words = [
            "".join(shape.choices(syllables, k=1 + (n > 60) + (n > 2000))) for n in range(30_000)
        ]
        self.weights = list(itertools.accumulate(1 / (n + 3) for n in range(len(self.words))))
        self.chance = random.Random(seed)

    def sentence(self, fewest: int = 12, most: int = 30) -> str:
        count = self.chance.randint(fewest, most)
        return (
            " ".join(
                self.chance.choices(self.words, cum_weights=self.weights, k=count)
            ).capitalize()
            + "."
        )


def git(folder: Path, *args: str) -> None:
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *identity, *args], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def commit(folder: Path) -> None:
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Work")


def write_rows(path: Path, rows: Sequence[Case]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        table = importlib.import_module("pyarrow").Table.from_pylist(rows)
        importlib.import_module("pyarrow.parquet").write_table(table, path)
        return
    if path.suffix == ".xlsx":
        with importlib.import_module("xlsxwriter").Workbook(path) as workbook:
            sheet = workbook.add_worksheet()
            for number, cells in enumerate([rows[0].keys(), *(one.values() for one in rows)]):
                sheet.write_row(number, 0, cells)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        elif path.name == PROMPTFOO_CONFIG:
            file.write("prompts: [file://../prompt.md]\nproviders: [echo]\ntests:\n")
            file.writelines(map(PROMPTFOO_TEST.format_map, rows))
        elif path.suffix == ".yaml":
            for one in rows:
                file.write(
                    "- " + "  ".join(f"{key}: {json.dumps(text)}\n" for key, text in one.items())
                )
        elif path.suffix == ".json":
            json.dump(rows, file, indent=1)
        else:
            file.writelines(json.dumps(one) + "\n" for one in rows)


def adopt(heldout: str, folder: Path, cases: Sequence[Case], file: str = "cases.jsonl") -> None:
    """Commits the cases on main, with a lock, and starts a branch."""
    write_rows(folder / "evals" / file, cases)
    (folder / "heldout.toml").write_text(POLICY.format(file))
    (folder / "prompt.md").write_text("Name the queue.\n")
    git(folder, "init", "-q", "-b", "main")
    once(folder, [heldout, "bump"])
    commit(folder)
    git(folder, "checkout", "-q", "-b", "change")


def make_cases(count: int, text: Callable[[], str], ids: bool) -> list[Case]:
    return [
        {**({"id": f"T-{n:06}"} if ids else {}), "input": text(), "expected": LABELS[n % 4]}
        for n in range(count)
    ]
