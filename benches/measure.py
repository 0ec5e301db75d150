"""Runs whole processes and measures them."""

import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    wall: float  # seconds
    cpu: float  # seconds, with those of child processes
    memory: float  # peak megabytes


# A child's peak memory starts at its parent's, so the parent must not be the one with the inputs.
LAUNCHER = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def once(folder: Path, command: Sequence[str], env: Mapping[str, str] | None = None) -> Cost:
    return LAUNCHER.submit(launch, folder, command, env).result()


def launch(folder: Path, command: Sequence[str], env: Mapping[str, str] | None) -> Cost:
    """Exit status 1 is a verdict, or ripgrep's "no match". Any other failure ends the benchmark."""
    environment = {**os.environ, **(env or {})}
    start = time.perf_counter()
    child = subprocess.Popen(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1):
        sys.exit(f"{command} exited with {child.returncode}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(wall, usage.ru_utime + usage.ru_stime, peak)


def medians(runs: int, *measurements: Callable[[], Cost]) -> list[Cost]:
    """The measurements take turns, so that a busy moment of the machine falls on all alike."""
    rounds = [[measurement() for measurement in measurements] for _ in range(runs)]
    return [
        Cost(
            statistics.median(cost.wall for cost in costs),
            statistics.median(cost.cpu for cost in costs),
            statistics.median(cost.memory for cost in costs),
        )
        for costs in zip(*rounds)
    ]


def table(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
