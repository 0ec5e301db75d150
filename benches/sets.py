"""The commands, on sets of 10,000 and 100,000 cases."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path

from inputs import PROMPTFOO_CONFIG, Prose, adopt, commit, git, make_cases, write_rows
from measure import Cost, medians, once, row, table

SHAPES = ("with ids", "all edited, no ids", "on one template")
# Each case file, and the library that it takes to write one.
FILES = {
    "cases.jsonl": "json",
    "cases.json": "json",
    "cases.csv": "csv",
    "cases.yaml": "json",
    PROMPTFOO_CONFIG: "json",
    "cases.xlsx": "xlsxwriter",
    "cases.parquet": "pyarrow",
}
RUN = """run = '''sed 's/}$/, "pass": true}/' "$HELDOUT_CASES" > "$HELDOUT_RESULTS"'''\n"""


class Change:
    """A repository whose branch has edited some of its cases, and has yet to bump."""

    def __init__(
        self, heldout: str, folder: Path, count: int, shape: str, file: str = "cases.jsonl"
    ) -> None:
        self.heldout, self.folder, prose = heldout, folder, Prose(count)
        frame = " ".join(prose.sentence() for _ in range(3))

        def templated() -> str:
            return f"{frame} {prose.sentence(8, 12)} Answer with one word."

        text = templated if shape == "on one template" else prose.sentence
        cases = make_cases(count, text, ids=shape == "with ids")
        adopt(heldout, folder, cases, file)
        for case in cases[:: 1 if shape == "all edited, no ids" else 100]:
            case["input"] = case["input"].replace(" ", " please ", 1)
        write_rows(folder / "evals" / file, cases)
        commit(folder)
        for side in ("base", "head"):
            rows = [{"input": c["input"], "pass": str(prose.chance.random() < 0.8)} for c in cases]
            write_rows(folder.parent / f"{side}.jsonl", rows)

    def afresh(self, command: str) -> Cost:
        git(self.folder, "checkout", "-q", ".")
        if command.startswith("init"):
            (self.folder / "heldout.toml").unlink()
            (self.folder / "heldout.lock").unlink()
        return once(self.folder, [self.heldout, *command.split()])

    def costs(self, *commands: str) -> dict[str, Cost]:
        """Of `bump`, and then of these commands on what it leaves."""
        costs = {"bump": medians(3, partial(self.afresh, "bump"))[0]}
        commit(self.folder)
        return costs | {one: medians(3, partial(self.afresh, one))[0] for one in commands}


def brief(cost: Cost) -> str:
    return f"{cost.wall:.1f} s, {cost.memory:.0f} MB"


def large_sets(heldout: str, scratch: Path) -> None:
    columns = ("Cases", "Command", "Wall at 100,000", "Times", "Memory", "Times")
    table("From 10,000 to 100,000 cases", *columns)
    commands = ("check", "diff", "compare ../base.jsonl ../head.jsonl", "init")
    for number, shape in enumerate(SHAPES):
        small, large = (
            Change(heldout, scratch / f"{number}-{count}", count, shape).costs(*commands)
            for count in (10_000, 100_000)
        )
        for command, cost in large.items():
            row(
                shape,
                f"`{command.split()[0]}`",
                f"{cost.wall:.1f} s",
                f"{cost.wall / small[command].wall:.1f}",
                f"{cost.memory:.0f} MB",
                f"{cost.memory / small[command].memory:.1f}",
            )


def case_formats(heldout: str, scratch: Path) -> None:
    """A format whose library is not installed is left out."""
    commands = ("check", "export --split dev", "init")
    table("100,000 cases, by format", "File", "`bump`", *(f"`{one}`" for one in commands))
    for file in (file for file, library in FILES.items() if find_spec(library)):
        change = Change(heldout, scratch / file, 100_000, "with ids", file)
        row(f"`{file}`", *map(brief, change.costs(*commands).values()))


def other_commands(heldout: str, scratch: Path) -> None:
    change = Change(heldout, scratch / "other", 100_000, "with ids")
    with (change.folder / "heldout.toml").open("a") as policy:
        policy.write(RUN)
    commit(change.folder)
    fresh = make_cases(1000, Prose(0).sentence, ids=False)
    write_rows(scratch / "fresh.jsonl", fresh)
    costs = change.costs(
        "check",
        *(f"check --format {name}" for name in ("json", "markdown", "sarif", "junit")),
        "check --base-results ../base.jsonl --head-results ../head.jsonl",
        "release v1 --head-results ../head.jsonl",
        "record ../head.jsonl -o ../stamped.jsonl",
        "retire --leaked",
        "rotate --from ../fresh.jsonl",
        "run --no-cache",
        "init --mark",
    )
    table("Every command, on 100,000 cases", "Command", "Wall and memory", "Against `check`")
    for command, cost in costs.items():
        row(f"`{command}`", brief(cost), f"{cost.wall / costs['check'].wall:.2f}")


SCENARIOS = [large_sets, case_formats, other_commands]
