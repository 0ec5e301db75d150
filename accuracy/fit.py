"""Fits the weights of the score by logistic regression, and writes weights.rs.

Usage: python3 accuracy/fit.py CANDIDATES FOLDER[:MISS:FALSE_ALARM]...

CANDIDATES is the program that `cargo build --release --example candidates` makes. Each FOLDER holds
scenarios in the form of corpus/, and may say what a miss and a false alarm in it cost. Scenarios
whose names differ only after a dot are one pool.

The fit is drawn towards the weights in weights.rs, which hold what earlier data taught.
"""

import argparse
import json
import math
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

WEIGHTS = Path(__file__).parents[1] / "src/leaks/matcher/weights.rs"
PENALTY = 3  # on each weight's move, in units of its feature's spread
CERTAIN = 25  # a score beyond this adds nothing to the fit

Vector = list[float]


@dataclass
class Case:
    """A case is flagged if it has an exact copy, or if the best of its candidates scores 0."""

    folder: str
    pool: str
    is_leaked: bool
    cost: float
    is_exact: bool
    candidates: list[Vector]

    def best(self, weights: Vector) -> Vector:
        return max(self.candidates, key=lambda features: dot(weights, features))

    def is_flagged(self, weights: Vector) -> bool:
        return self.is_exact or any(dot(weights, one) >= 0 for one in self.candidates)


def dot(a: Sequence[float], b: Sequence[float]) -> float:
    return sum(x * y for x, y in zip(a, b))


def read(program: str, folder: str, names: dict[str, None]) -> Iterator[Case]:
    """The cases of a folder. The names of the features are added to `names`."""
    path, *costs = folder.split(":")
    miss, false_alarm = map(float, costs or (1, 1))
    for scenario in sorted(truth.parent for truth in Path(path).glob("*/truth.json")):
        truth = json.loads((scenario / "truth.json").read_text(encoding="utf-8"))
        sources = [file for file in scenario.glob("sources/**/*") if file.is_file()]
        command = [program, str(scenario / "cases.jsonl"), *map(str, sources)]
        found = defaultdict(list)
        for row in map(json.loads, subprocess.check_output(command).splitlines()):
            # Where the truth has the place of a copy, a match elsewhere is not that copy.
            leak = truth["leaked"].get(row["case"], {})
            first, last = leak.get("lines", (0, math.inf))
            if (
                row["file"].endswith(leak.get("file", ""))
                and row["lines"][0] <= last
                and row["lines"][1] >= first
            ):
                features = dict(row["features"] or ())
                found[row["case"]].append(features)
                names.update(dict.fromkeys(features))
        copied = [case for case, leak in truth["leaked"].items() if leak["edit"] != "paraphrase"]
        for case in [*copied, *truth["clean"], *truth.get("same_source", [])]:
            is_leaked = case in truth["leaked"]
            scored = [[1.0, *features.values()] for features in found[case] if features]
            cost = miss if is_leaked else false_alarm
            yield Case(path, scenario.stem, is_leaked, cost, {} in found[case], scored)


def solve(matrix: list[Vector], vector: Vector) -> Vector:
    """Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting."""
    rows = [[*row, value] for row, value in zip(matrix, vector)]
    for at in range(len(rows)):
        pivot = [value / rows[at][at] for value in rows[at]]
        rows = [[a - row[at] * b for a, b in zip(row, pivot)] for row in rows]
        rows[at] = pivot
    return [row[-1] for row in rows]


def committed(names: Iterable[str]) -> Vector:
    """The bias and the weights in weights.rs. A new feature has none."""
    text = WEIGHTS.read_text()
    known = {name: float(weight) for weight, name in re.findall(r"(\S+), // (.*)", text)}
    return [float(re.findall(r"f32 = (.*);", text)[0]), *(known.get(name, 0) for name in names)]


def fit(cases: Sequence[Case], weights: Vector, prior: Vector, penalties: Vector) -> Vector:
    """Newton's method, on each case's best candidate under the weights so far."""

    def loss(weights: Vector) -> float:
        margins = ((dot(weights, x) * (1 if case.is_leaked else -1), case) for case, x in rows)
        misfit = sum(
            case.cost * (max(-m, 0) + math.log1p(math.exp(-abs(m)))) for m, case in margins
        )
        return misfit + dot(penalties, [(w - p) ** 2 for w, p in zip(weights, prior)]) / 2

    for _ in range(50):
        rows = [(case, case.best(weights)) for case in cases]
        gradient = [penalty * (w - p) for penalty, w, p in zip(penalties, weights, prior)]
        size = range(len(weights))
        hessian = [[penalties[i] * (i == j) for j in size] for i in size]
        for case, x in rows:
            chance = 1 / (1 + math.exp(-max(-CERTAIN, min(CERTAIN, dot(weights, x)))))
            error, curve = case.cost * (chance - case.is_leaked), case.cost * chance * (1 - chance)
            if abs(error) > 1e-6:
                gradient = [g + error * value for g, value in zip(gradient, x)]
                hessian = [[h + curve * a * b for h, b in zip(r, x)] for r, a in zip(hessian, x)]
        step, before = solve(hessian, gradient), loss(weights)
        while (after := loss(moved := [w - s for w, s in zip(weights, step)])) > before + 1e-9:
            step = [s / 2 for s in step]
        weights = moved
        if before - after < 0.02:
            break
    return weights


def report(title: str, outcomes: Sequence[tuple[Case, bool]]) -> None:
    counts = Counter((case.folder, case.is_leaked, flagged) for case, flagged in outcomes)
    for folder in dict.fromkeys(case.folder for case, _ in outcomes):
        found, missed, alarms, quiet = (
            counts[folder, a, b] for a in (True, False) for b in (True, False)
        )
        print(
            f"{title}, {folder}: {found} of {found + missed} leaks, {alarms} of {alarms + quiet} clean"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--cross-validate", action="store_true", help="leave out each pool in turn")
    args = parser.parse_args()

    names: dict[str, None] = {}
    cases = [case for folder in args.folders for case in read(args.program, folder, names)]
    scored = [case for case in cases if case.candidates and not case.is_exact]
    columns = list(zip(*(features for case in scored for features in case.candidates)))
    variances = [dot(it, it) / len(it) - (sum(it) / len(it)) ** 2 for it in columns]
    penalties = [PENALTY * variance + 1e-9 for variance in variances]
    prior = committed(names)
    weights = fit(scored, prior, prior, penalties)
    report("Fitted", [(case, case.is_flagged(weights)) for case in cases])
    if args.cross_validate:
        pools = {case.pool for case in cases}
        rest = {pool: [it for it in scored if it.pool != pool] for pool in pools}
        without = {pool: fit(rest[pool], weights, prior, penalties) for pool in pools}
        report("Left out", [(case, case.is_flagged(without[case.pool])) for case in cases])

    lines = [f"    {weight:.3f}, // {name}\n" for name, weight in zip(names, weights[1:])]
    WEIGHTS.write_text(
        "//! Written by `accuracy/fit.py`.\n\n"
        f"pub(super) const BIAS: f32 = {weights[0]:.3f};\n\n#[rustfmt::skip]\n"
        f"pub(super) const WEIGHTS: [f32; {len(names)}] = [\n{''.join(lines)}];\n"
    )


if __name__ == "__main__":
    main()
