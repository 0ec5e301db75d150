"""The commands that work on a repository: small ones, and sets of 10,000 and 100,000 cases."""

import csv
import itertools
import json
import os
import random
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from measure import Cost, medians, once, row, table

Case = dict[str, str]

EXAMPLE = Path(__file__).parent.parent / "examples" / "router"
LABELS = ["billing", "shipping", "account", "technical"]
POLICY = '[sets.support]\ncases = ["evals/cases.{}"]\n'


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


def write_rows(path: Path, rows: Sequence[dict[str, str]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        elif path.suffix == ".yaml":
            for one in rows:
                file.write(
                    "- " + "  ".join(f"{key}: {json.dumps(text)}\n" for key, text in one.items())
                )
        elif path.suffix == ".json":
            json.dump(rows, file, indent=1)
        else:
            file.writelines(json.dumps(one) + "\n" for one in rows)


def adopt(heldout: str, folder: Path, cases: Sequence[Case], extension: str = "jsonl") -> None:
    """Commits the cases on main, with a lock, and starts a branch."""
    write_rows(folder / f"evals/cases.{extension}", cases)
    (folder / "heldout.toml").write_text(POLICY.format(extension))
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


def git_calls(folder: Path, command: Sequence[str]) -> list[list[str]]:
    """The arguments of each call that a command makes to git."""
    spy, log = folder.parent / "spy" / "git", folder.parent / "calls"
    spy.parent.mkdir(exist_ok=True)
    real = shlex.quote(shutil.which("git") or "git")
    spy.write_text(
        f'#!/bin/sh\n(IFS="|"; echo "$*") >> {shlex.quote(str(log))}\nexec {real} "$@"\n'
    )
    spy.chmod(0o755)
    log.write_text("")
    once(folder, command, {"PATH": f"{spy.parent}{os.pathsep}{os.environ['PATH']}"})
    return [line.split("|") for line in log.read_text().splitlines()]


def a_usual_repository(heldout: str, scratch: Path) -> None:
    folder, prose = scratch / "usual", Prose(1)
    for number in range(2000):
        path = folder / f"src/part{number % 40}/file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = int(prose.chance.lognormvariate(3.3, 0.9))
        path.write_text(
            "".join(
                f'    step_{n} = call("{prose.sentence(3, 12)}")  # {prose.sentence(2, 8)}\n'
                for n in range(lines)
            )
        )
    cases = make_cases(1000, prose.sentence, ids=True)
    adopt(heldout, folder, cases)
    (folder / "prompt.md").write_text(prose.sentence())
    commit(folder)
    (scratch / "patterns").write_text("".join(case["input"] + "\n" for case in cases))
    # Git reads a file again while its index is no newer than the file.
    subprocess.run(["sleep", "1"], check=True)
    git(folder, "status", "--short")

    event = scratch / "event.json"
    event.write_text("{}")
    action = {
        "GITHUB_EVENT_NAME": "workflow_dispatch",
        "GITHUB_EVENT_PATH": str(event),
        "GITHUB_WORKSPACE": str(folder),
        "GITHUB_REPOSITORY": "acme/app",
        "GITHUB_SERVER_URL": "http://127.0.0.1:1",
        "GITHUB_API_URL": "http://127.0.0.1:1",
        "GITHUB_SHA": subprocess.check_output(
            ["git", "rev-parse", "HEAD"], cwd=folder, text=True
        ).strip(),
        "INPUT_BASE": subprocess.check_output(
            ["git", "rev-parse", "main"], cwd=folder, text=True
        ).strip(),
    }
    check = [heldout, "check", "--base", "main"]
    runs = {
        "rg -F -f": partial(once, folder, ["rg", "-F", "-c", "-f", "../patterns", "."]),
        "check --base main": partial(once, folder, check),
        **{
            f"… --format {name}": partial(once, folder, [*check, "--format", name])
            for name in ("json", "markdown", "sarif", "junit")
        },
        "scan": partial(once, folder, [heldout, "scan"]),
        "scan prompt.md": partial(once, folder, [heldout, "scan", "prompt.md"]),
        "action": partial(once, folder, [heldout, "action"], action),
    }
    size = sum(path.stat().st_size for path in folder.glob("src/*/*")) / 1e6
    table(f"1,000 cases and 2,000 files ({size:.0f} MB)", "Command", "Wall", "Against rg")
    costs = medians(21, *runs.values())
    for name, cost in zip(runs, costs):
        row(f"`{name}`", f"{1000 * cost.wall:.0f} ms", f"{cost.wall / costs[0].wall:.2f}")
    print(f"\n`check` calls git {len(git_calls(folder, check))} times.")


def the_demo(heldout: str, scratch: Path) -> None:
    folder = scratch / "demo"
    shutil.copytree(EXAMPLE, folder)
    git(folder, "init", "-q", "-b", "main")
    once(folder, [heldout, "bump"])
    commit(folder)
    git(folder, "checkout", "-q", "-b", "change")
    with (folder / "prompts/system.md").open("a") as prompt:
        prompt.write("\nTicket: The courier failed.\nQueue: shipping\n")
    commit(folder)
    once(folder, [heldout, "run"])

    calls = git_calls(folder, [heldout, "check"])
    alone = [partial(once, folder, ["git", *call]) for call in calls]
    check, *of_git = medians(21, partial(once, folder, [heldout, "check"]), *alone)
    table(
        "The demo repository, with results",
        "`check`",
        "Its git calls, one by one",
        "CPU beyond theirs",
    )
    row(
        f"{1000 * check.wall:.0f} ms",
        f"{len(calls)} in {1000 * sum(cost.wall for cost in of_git):.0f} ms",
        f"{1000 * (check.cpu - sum(cost.cpu for cost in of_git)):.0f} ms",
    )


def of_large_set(heldout: str, folder: Path, count: int, shape: str) -> dict[str, Cost]:
    prose = Prose(count)
    frame = " ".join(prose.sentence() for _ in range(3))

    def templated() -> str:
        return f"{frame} {prose.sentence(8, 12)} Answer with one word."

    cases = make_cases(
        count, templated if shape == "on one template" else prose.sentence, ids=shape == "with ids"
    )
    adopt(heldout, folder, cases)
    step = 1 if shape == "all edited, no ids" else 100
    for case in cases[::step]:
        case["input"] = case["input"].replace(" ", " please ", 1)
    write_rows(folder / "evals/cases.jsonl", cases)
    commit(folder)
    for side in ("base", "head"):
        write_rows(
            folder.parent / f"{side}.jsonl",
            [{"input": case["input"], "pass": str(prose.chance.random() < 0.8)} for case in cases],
        )

    def afresh(*args: str) -> Cost:
        git(folder, "checkout", "-q", ".")
        if args == ("init",):
            (folder / "heldout.toml").unlink()
            (folder / "heldout.lock").unlink()
        return once(folder, [heldout, *args])

    costs = {"bump": medians(3, partial(afresh, "bump"))[0]}
    commit(folder)
    compare = ("compare", "../base.jsonl", "../head.jsonl")
    for args in (("check",), ("diff",), compare, ("export", "--split", "dev"), ("init",)):
        costs[args[0]] = medians(3, partial(afresh, *args))[0]
    return costs


def large_sets(heldout: str, scratch: Path) -> None:
    table(
        "From 10,000 to 100,000 cases",
        "Cases",
        "Command",
        "Wall at 100,000",
        "Times",
        "Memory",
        "Times",
    )
    for number, shape in enumerate(("with ids", "all edited, no ids", "on one template")):
        small, large = (
            of_large_set(heldout, scratch / f"{number}-{n}", n, shape) for n in (10_000, 100_000)
        )
        for name, cost in large.items():
            row(
                shape,
                f"`{name}`",
                f"{cost.wall:.1f} s",
                f"{cost.wall / small[name].wall:.1f}",
                f"{cost.memory:.0f} MB",
                f"{cost.memory / small[name].memory:.1f}",
            )


def case_formats(heldout: str, scratch: Path) -> None:
    cases = make_cases(100_000, Prose(2).sentence, ids=True)
    runs = {}
    for extension in ("jsonl", "json", "csv", "yaml"):
        adopt(heldout, scratch / extension, cases, extension)
        runs[extension] = partial(once, scratch / extension, [heldout, "diff"])
    table("`diff` on 100,000 cases, by format", "Format", "Wall", "Against JSONL", "Memory")
    costs = medians(3, *runs.values())
    for name, cost in zip(runs, costs):
        row(name, f"{cost.wall:.2f} s", f"{cost.wall / costs[0].wall:.2f}", f"{cost.memory:.0f} MB")


SCENARIOS = [a_usual_repository, the_demo, large_sets, case_formats]
