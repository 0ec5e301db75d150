"""`heldout scan`, on made-up text whose words are as unevenly common as a language's."""

import importlib.util
import json
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from random import Random

from measure import Cost, medians, once, row, table

# The letters, the lengths of a word, and what parts two words.
SCRIPTS = {
    "English": ("eeeettaaooiinnsshrrdlcumwfgypbvk", (2, 9), " "),
    "Russian": ("оооееааииннттсрвлкмдпуяыьгзбчйхж", (2, 10), " "),
    "Chinese": ("".join(map(chr, range(0x4E00, 0x5A00))), (1, 2), ""),
}
LEAKS = 100
CORPUS_BYTES = 2 * 10**8
DISTINCT_BYTES = 10**7
RUNS = 3
TO_PARQUET = (
    "import pyarrow.json as j, pyarrow.parquet as p\n"
    "p.write_table(j.read_json('English'), 'rows.parquet', row_group_size=20000)"
)
FROM_PARQUET = "import pyarrow.parquet as p; p.ParquetFile('rows.parquet').read()"


def texts(script: str, seed: int) -> Iterator[str]:
    letters, (shortest, longest), space = SCRIPTS[script]
    chance = Random(0)
    lengths = (chance.randint(shortest, min(longest, 3 + rank // 30)) for rank in range(20_000))
    words = ["".join(chance.choices(letters, k=length)) for length in lengths]
    weights = list(accumulate(1 / (rank + 2) for rank in range(len(words))))
    chance.seed(seed)
    while True:
        sentences = (
            space.join(chance.choices(words, cum_weights=weights, k=chance.randint(6, 16)))
            for _ in range(chance.randint(2, 5))
        )
        yield " ".join(f"{sentence.capitalize()}." for sentence in sentences)


def cases(folder: Path, script: str = "English", count: int = 1000) -> str:
    """Writes the cases, and their inputs as patterns for ripgrep."""
    name = f"{script}-{count}.jsonl"
    with (
        (folder / name).open("w", encoding="utf-8") as rows,
        (folder / f"{name}.patterns").open("w", encoding="utf-8") as patterns,
    ):
        for number, text in enumerate(islice(texts(script, 1), count)):
            print(json.dumps({"id": f"case-{number:06}", "input": text}), file=rows)
            print(text, file=patterns)
    return name


def corpus(folder: Path, script: str = "English", escaped: bool = False) -> str:
    """A fine-tune file that begins with some of the cases."""
    name = f"{script}-escaped" if escaped else script
    path = folder / name
    others = texts(script, 2)

    def line(text: str) -> bytes:
        turns = [{"role": "user", "content": text}, {"role": "assistant", "content": next(others)}]
        return json.dumps({"messages": turns}, ensure_ascii=escaped).encode() + b"\n"

    block = bytearray()
    while len(block) < DISTINCT_BYTES:
        block += line(next(others))
    with path.open("wb") as file:
        file.writelines(map(line, islice(texts(script, 1), LEAKS)))
        while file.tell() < CORPUS_BYTES:
            file.write(block)
    return name


Row = dict[str, object]


def sale(chance: Random) -> Row:
    return {
        "amount": f"{chance.lognormvariate(6, 1):.2f}",
        "shop": chance.choice(["fuel", "grocery", "travel", "online"]),
        "hour": chance.randrange(24),
        "speed": f"{chance.uniform(0, 40):.3f}",
        "card": chance.randrange(1000, 10_000),
    }


def person(chance: Random) -> Row:
    return {
        "age": chance.randint(17, 90),
        "employer": chance.choice(["Private", "Self-employed", "Local government"]),
        "income": chance.randint(12_000, 900_000),
        "education": chance.choice(["Bachelors", "High school", "Some college", "Masters"]),
        "status": chance.choice(["Never married", "Married", "Divorced"]),
        "hours": chance.randint(10, 70),
    }


def answers(chance: Random) -> Row:
    return {f"symptom_{number}": chance.choice(["yes", "no"]) for number in range(32)}


def features(folder: Path, draw: Callable[[Random], Row], form: str) -> tuple[str, str]:
    """A classifier's cases, and a training table that begins with some of them.

    The form is "csv", "jsonl", or "data" for CSV without a header.
    """
    chance = Random(3)

    def lines(rows: Sequence[Row]) -> str:
        if form == "jsonl":
            return "".join(json.dumps(one) + "\n" for one in rows)
        return "".join(",".join(map(str, one.values())) + "\n" for one in rows)

    inputs, name = f"{draw.__name__}-cases.jsonl", f"{draw.__name__}.{form}"
    rows = [draw(chance) for _ in range(1000)]
    (folder / inputs).write_text("".join(json.dumps({"input": one}) + "\n" for one in rows))
    header = ",".join(rows[0]) + "\n" if form == "csv" else ""
    block = lines([draw(chance) for _ in range(len(rows) * DISTINCT_BYTES // len(lines(rows)))])
    with (folder / name).open("w") as file:
        file.write(header + lines(rows[:LEAKS]))
        file.writelines(block for _ in range(round(CORPUS_BYTES / len(block))))
    return inputs, name


class Scanner:
    def __init__(self, heldout: str, folder: Path, title: str) -> None:
        self.heldout, self.folder = heldout, folder
        table(title, "Work", "Time", "Memory", "Baseline", "Its time", "Ratio")

    def scan(self, inputs: str, path: str, found: int = LEAKS) -> list[str]:
        """The command. A scan that misses a leak has no time worth printing."""
        command = [self.heldout, "scan", "--format", "json", "--cases", inputs, path]
        done = subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, check=False)
        findings = json.loads(done.stdout)["findings"]
        leaked = {finding["case"] for finding in findings if finding["rule"] == "leak-exact"}
        if len(leaked) != found:
            sys.exit(f"{command} found {len(leaked)} cases, not {found}")
        return command

    def costs(self, *commands: Sequence[str]) -> list[Cost]:
        return medians(RUNS, *(partial(once, self.folder, command) for command in commands))


def ratio(work: str, seconds: float, memory: float, baseline: str, its: float) -> None:
    row(
        work,
        f"{seconds:.2f} s",
        f"{memory:.0f} MB",
        baseline,
        f"{its:.2f} s",
        f"{seconds / its:.2f}",
    )


def ripgrep(inputs: str, path: str) -> list[str]:
    return ["rg", "-F", "-c", "-f", f"{inputs}.patterns", path]


def scan_speed(heldout: str, folder: Path) -> None:
    bench, text = Scanner(heldout, folder, "Scanning 200 MB, in CPU time"), corpus(folder)
    for count in (10_000, 1000):
        inputs = cases(folder, count=count)
        few = bench.scan(inputs, text)
        ours, exact = bench.costs(few, ripgrep(inputs, text))
        ratio(f"{count:,} cases", ours.cpu, ours.memory, "`rg -F -f`", exact.cpu)
    ratio("1,000 cases", ours.cpu, ours.memory, "its wall time", ours.wall)

    inputs = cases(folder, count=100_000)
    (folder / "nothing").write_text("")
    many, start = bench.scan(inputs, text), bench.scan(inputs, "nothing", found=0)
    ours, indexing, plain = bench.costs(many, start, few)
    ratio("100,000 cases", ours.cpu, ours.memory, "1,000 cases", plain.cpu)
    ratio("The same, less start-up", ours.cpu - indexing.cpu, ours.memory, "1,000 cases", plain.cpu)
    copies = [f"copy{number}" for number in range(4)]
    for name in copies:
        (folder / name).hardlink_to(folder / text)
    ours, plain = bench.costs(many + copies, few + copies)
    ratio("100,000 cases, on 1 GB", ours.cpu, ours.memory, "1,000 cases", plain.cpu)


def scan_texts(heldout: str, folder: Path) -> None:
    bench = Scanner(heldout, folder, "Scanning 200 MB of other text, in CPU time")
    inputs, text = cases(folder), corpus(folder)
    with (folder / text).open("rb") as lines, (folder / "line").open("wb") as line:
        line.writelines(part.rstrip() for part in lines)
    block = (folder / f"{inputs}.patterns").read_bytes()
    with (folder / "leaks").open("wb") as file:
        file.writelines(block for _ in range(CORPUS_BYTES // len(block)))
    chinese = cases(folder, "Chinese")
    others = {
        "Russian": bench.scan(cases(folder, "Russian"), corpus(folder, "Russian")),
        "Chinese": bench.scan(chinese, corpus(folder, "Chinese")),
        "Chinese as `\\u` escapes": bench.scan(chinese, corpus(folder, "Chinese", escaped=True)),
        "A table of figures": bench.scan(*features(folder, sale, "data")),
        "A table of categories and figures": bench.scan(*features(folder, person, "csv")),
        "The same as JSONL": bench.scan(*features(folder, person, "jsonl")),
        "A table of yes and no": bench.scan(*features(folder, answers, "csv")),
        "All on one line": bench.scan(inputs, "line"),
        "Every line a leak": bench.scan(inputs, "leaks", found=1000),
    }
    english, *costs = bench.costs(bench.scan(inputs, text), *others.values())
    for work, ours in zip(others, costs):
        ratio(work, ours.cpu, ours.memory, "English", english.cpu)


def scan_containers(heldout: str, folder: Path) -> None:
    """A format whose own tool is not installed is left out."""
    bench = Scanner(heldout, folder, "Scanning 200 MB in a container, in CPU time")
    inputs, text = cases(folder), corpus(folder)
    plain = bench.scan(inputs, text)

    def beside(work: str, path: str, decode: list[str], start: Sequence[str] = ("true",)) -> None:
        ours, bare, decoding, idle = bench.costs(bench.scan(inputs, path), plain, decode, start)
        its = decoding.cpu - idle.cpu + bare.cpu
        ratio(work, ours.cpu, ours.memory, "its own tool, plus a plain scan", its)

    for tool, suffix in (("gzip", "gz"), ("zstd", "zst")):
        if shutil.which(tool):
            subprocess.run([tool, "-1", "-qk", text], cwd=folder, check=True)
            beside(tool, f"{text}.{suffix}", [tool, "-dc", f"{text}.{suffix}"])
    if shutil.which("sqlite3"):
        with (
            closing(sqlite3.connect(folder / "rows.sqlite")) as database,
            (folder / text).open(encoding="utf-8") as lines,
        ):
            database.execute("CREATE TABLE feedback (body TEXT)")
            database.executemany("INSERT INTO feedback VALUES (?)", ((line,) for line in lines))
            database.commit()
        beside("SQLite", "rows.sqlite", ["sqlite3", "rows.sqlite", "SELECT * FROM feedback"])
    if importlib.util.find_spec("pyarrow"):
        python = [sys.executable, "-c"]
        subprocess.run([*python, TO_PARQUET], cwd=folder, check=True)
        beside(
            "Parquet", "rows.parquet", [*python, FROM_PARQUET], [*python, "import pyarrow.parquet"]
        )


def scan_small_files(heldout: str, folder: Path) -> None:
    bench = Scanner(heldout, folder, "Scanning 2,000 small files, in wall time")
    inputs, others, leaks = cases(folder), texts("English", 2), texts("English", 1)
    for number in range(2000):
        path = folder / f"tree/{number % 40}/{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = [*islice(others, 30), *islice(leaks, int(number < LEAKS))]
        path.write_text("\n".join(lines), encoding="utf-8")
    ours, exact = bench.costs(bench.scan(inputs, "tree"), ripgrep(inputs, "tree"))
    ratio("1,000 cases", ours.wall, ours.memory, "`rg -F -f`", exact.wall)


SCENARIOS = [scan_speed, scan_texts, scan_containers, scan_small_files]
