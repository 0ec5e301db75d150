"""The commands that run on every push, in small repositories."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from inputs import Prose, adopt, commit, git, make_cases
from measure import medians, once, row, table

EXAMPLE = Path(__file__).parent.parent / "examples" / "router"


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
        "scan --reworded": partial(once, folder, [heldout, "scan", "--reworded"]),
        "scan prompt.md": partial(once, folder, [heldout, "scan", "prompt.md"]),
        "hook": partial(once, folder, ["sh", "-c", 'echo {} | "$0" hook --base main', heldout]),
        "action": partial(once, folder, [heldout, "action"], action),
    }
    size = sum(path.stat().st_size for path in folder.glob("src/*/*")) / 1e6
    table(f"1,000 cases and 2,000 files ({size:.0f} MB)", "Command", "Wall", "Against rg")
    costs = medians(21, *runs.values())
    for name, cost in zip(runs, costs):
        row(f"`{name}`", f"{1000 * cost.wall:.0f} ms", f"{cost.wall / costs[0].wall:.2f}")
    print(f"\n`check` calls git {len(git_calls(folder, check))} times.")


def demo_with_example(heldout: str, folder: Path, ticket: str) -> Path:
    shutil.copytree(EXAMPLE, folder)
    git(folder, "init", "-q", "-b", "main")
    once(folder, [heldout, "bump"])
    commit(folder)
    git(folder, "checkout", "-q", "-b", "change")
    with (folder / "prompts/system.md").open("a") as prompt:
        prompt.write(f"\nTicket: {ticket}\nQueue: shipping\n")
    commit(folder)
    return folder


def the_model(heldout: str, scratch: Path) -> None:
    """Run `heldout model` first."""
    table("`check` on the demo repository", "The change", "With the model", "Without it")
    for name, ticket in (
        ("Like no case", "Good morning to all."),
        ("A held-out case, reworded", "My phone got stolen, and the login codes still go to it."),
    ):
        check = partial(
            once, demo_with_example(heldout, scratch / name, ticket), [heldout, "check"]
        )
        costs = medians(21, check, partial(check, {"HELDOUT_MODEL": str(scratch / "none")}))
        row(name, *(f"{1000 * cost.wall:.0f} ms, {cost.memory:.0f} MB" for cost in costs))


def the_demo(heldout: str, scratch: Path) -> None:
    folder = demo_with_example(heldout, scratch / "demo", "The courier failed.")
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


SCENARIOS = [a_usual_repository, the_demo, the_model]
