"""Fits the two scores of a rewording, by words and with the model, and writes weights.rs.

Usage: python3 accuracy/fit_reworded.py REWORDINGS FOLDER[:MISS:FALSE_ALARM]...

REWORDINGS is the program that `cargo build --release --example rewordings` makes. It needs the model.
The folders are as for fit.py. The first sets where a score is enough: there, false alarms stay under
FALSE_ALARMS.
"""

import argparse
import json
import math
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fit import Case, Vector, dot, fit, report

WEIGHTS = Path(__file__).parents[1] / "src/leaks/reworded/weights.rs"
FALSE_ALARMS = (0.003, 0.006)  # by words, which carry over less well to new data; with the model
IN_DOUBT = (-4.0, 2.0)  # the scores by words that the model may overturn
BY_MODEL = 2  # the last features are the model's
PENALTY = 1.0  # on each weight, in units of its feature's spread


@dataclass
class Scores:
    by_words: Vector
    with_model: Vector

    def of(self, features: Vector, has_model: bool) -> float:
        score = dot(self.by_words, features)
        is_seen = has_model and len(features) == len(self.with_model)
        is_in_doubt = is_seen and IN_DOUBT[0] <= score < IN_DOUBT[1]
        return dot(self.with_model, features) if is_in_doubt else score

    def best(self, case: Case, has_model: bool) -> float:
        return max((self.of(it, has_model) for it in case.candidates), default=-math.inf)

    def flags(self, case: Case, has_model: bool) -> bool:
        return case.is_exact or self.best(case, has_model) >= 0


def read(program: str, folder: str, names: dict[str, None]) -> Iterator[Case]:
    """The cases of a folder. The names of the features are added to `names`."""
    path, *costs = folder.split(":")
    miss, false_alarm = map(float, costs or (1, 1))
    for scenario in sorted(truth.parent for truth in Path(path).glob("*/truth.json")):
        truth = json.loads((scenario / "truth.json").read_text(encoding="utf-8"))
        output = subprocess.check_output([program, "cases.jsonl", "sources"], cwd=scenario)
        found, copied = defaultdict(list), set()
        for row in map(json.loads, output.splitlines()):
            if "copy" in row:
                copied.add(row["case"])
                continue
            names.update(dict(row["features"]))
            leak = truth["leaked"].get(row["case"])
            if not leak or any(
                file == f"sources/{leak['file']}" and leak["lines"][0] <= line <= leak["lines"][1]
                for file, line in row["places"]
            ):
                found[row["case"]].append([1.0, *(value for _, value in row["features"])])
        for case in truth["leaked"]:
            yield Case(path, scenario.stem, True, miss, case in copied, found[case])
        for case in (it for it in truth["clean"] if it not in copied):
            yield Case(path, scenario.stem, False, false_alarm, False, found[case])


def fit_weights(cases: Sequence[Case], start: Vector) -> Vector:
    """On the candidates that have as many features as there are weights."""
    size = len(start)
    cut = (
        replace(it, candidates=[x[:size] for x in it.candidates if len(x) >= size]) for it in cases
    )
    scored = [case for case in cut if case.candidates and not case.is_exact]
    columns = list(zip(*(features for case in scored for features in case.candidates)))
    variances = [dot(it, it) / len(it) - (sum(it) / len(it)) ** 2 for it in columns]
    return fit(scored, start, [0.0] * size, [PENALTY * variance + 1e-6 for variance in variances])


def fit_scores(cases: Sequence[Case], start: Scores) -> Scores:
    scores = Scores(fit_weights(cases, start.by_words), fit_weights(cases, start.with_model))
    clean = [case for case in cases if case.folder == cases[0].folder and not case.is_leaked]
    for has_model, weights in enumerate((scores.by_words, scores.with_model)):
        allowed = int(FALSE_ALARMS[has_model] * len(clean))
        best = sorted((scores.best(case, bool(has_model)) for case in clean), reverse=True)
        weights[0] -= (best[allowed - 1] + best[allowed]) / 2
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=lambda path: str(Path(path).absolute()))
    parser.add_argument("folders", nargs="+")
    parser.add_argument(
        "--cross-validate", action="store_true", help="leave out each pool of the first folder"
    )
    args = parser.parse_args()

    names: dict[str, None] = {}
    cases = [case for folder in args.folders for case in read(args.program, folder, names)]
    start = [0.0, 1.0] + [0.0] * (len(names) - 1)
    scores = fit_scores(cases, Scores(start[:-BY_MODEL], start))
    first = [case for case in cases if case.folder == cases[0].folder]
    without = {
        pool: fit_scores([it for it in cases if it.pool != pool], scores)
        for pool in {case.pool for case in first if args.cross_validate}
    }
    for has_model, title in ((False, "by words"), (True, "with the model")):
        report(f"Fitted, {title}", [(case, scores.flags(case, has_model)) for case in cases])
        left_out = [(it, without[it.pool].flags(it, has_model)) for it in first if without]
        report(f"Left out, {title}", left_out)

    text = "//! Written by `accuracy/fit_reworded.py`.\n\n"
    text += "/// The scores by words that the model may overturn.\n"
    text += f"pub(super) const IN_DOUBT: std::ops::Range<f32> = {IN_DOUBT[0]}..{IN_DOUBT[1]};\n"
    for name, weights in (("BY_WORDS", scores.by_words), ("WITH_MODEL", scores.with_model)):
        lines = (f"    {it:.3f}, // {of}\n" for of, it in zip(["at the start", *names], weights))
        text += f"\n#[rustfmt::skip]\npub(super) const {name}: [f32; {len(weights)}] = [\n"
        text += "".join(lines) + "];\n"
    WEIGHTS.write_text(text)


if __name__ == "__main__":
    main()
