"""`init` in a large repository, and with many sets."""

import json
from functools import partial
from pathlib import Path

from inputs import Prose, commit, git, make_cases, write_rows
from measure import Cost, medians, once, row, table


def first_init(heldout: str, folder: Path) -> Cost:
    git(folder, "clean", "-fdxq")
    return once(folder, [heldout, "init"])


def a_large_repository(heldout: str, scratch: Path) -> None:
    """Source, documents and data that is no eval set, all of which `init` has to tell apart."""
    folder, prose = scratch / "large", Prose(2)
    lines = [prose.sentence() for _ in range(20_000)]
    for number in range(5000):
        texts = prose.chance.choices(lines, k=165)
        name, text = [
            (f"src/part{number % 50}/file{number}.py", "".join(f'call("{t}")\n' for t in texts)),
            (f"tests/part{number % 50}/test_{number}.py", "".join(f"# {t}\n" for t in texts)),
            (f"docs/part{number % 50}/page{number}.md", "\n\n".join(texts)),
            (f"data/part{number % 50}/rows{number}.json", json.dumps([{"text": t} for t in texts])),
        ][(0, 0, 0, 0, 0, 1, 1, 2, 2, 3)[number % 10]]
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    cases = make_cases(1000, prose.sentence, ids=True)
    write_rows(folder / "evals/cases.jsonl", cases)
    (scratch / "patterns").write_text("".join(case["input"] + "\n" for case in cases))
    git(folder, "init", "-q", "-b", "main")
    commit(folder)

    size = sum(path.stat().st_size for path in folder.glob("[!.]*/*/*")) / 1e6
    search = partial(once, folder, ["rg", "-F", "-c", "-f", "../patterns", "."])
    init, rg = medians(5, partial(first_init, heldout, folder), search)
    table(f"`init` on 5,000 files ({size:.0f} MB)", "Wall", "CPU", "CPU against rg")
    row(f"{init.wall:.2f} s", f"{init.cpu:.2f} s", f"{init.cpu / rg.cpu:.1f}")


def many_sets(heldout: str, scratch: Path) -> None:
    table("`init` on skills with 20 cases each", "Sets", "Wall", "CPU", "Times the CPU")
    before = None
    for count in (10, 100, 1000):
        folder, prose = scratch / str(count), Prose(count)
        for number in range(count):
            skill = folder / f"skills/skill{number}"
            write_rows(skill / "evals/evals.json", make_cases(20, prose.sentence, ids=True))
            (skill / "SKILL.md").write_text("\n".join(prose.sentence() for _ in range(30)))
        git(folder, "init", "-q", "-b", "main")
        commit(folder)
        [cost] = medians(3, partial(first_init, heldout, folder))
        times = f"{cost.cpu / before.cpu:.1f}" if before else ""
        row(str(count), f"{cost.wall:.2f} s", f"{cost.cpu:.2f} s", times)
        before = cost


SCENARIOS = [a_large_repository, many_sets]
