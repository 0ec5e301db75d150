"""The benchmark. It makes its own inputs, and prints each figure beside its baseline.

Usage: python3 benches/run.py target/release/heldout [SCENARIO...]
It needs git and ripgrep.
"""

import sys
import tempfile
from pathlib import Path

import adoption
import checkouts
import commands
import compare
import scan
import sealing
import sets

MODULES = (scan, commands, adoption, checkouts, sealing, sets, compare)
SCENARIOS = {one.__name__: one for module in MODULES for one in module.SCENARIOS}


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= SCENARIOS.keys():
        sys.exit(f"{__doc__}Scenarios: {', '.join(SCENARIOS)}")
    heldout = str(Path(sys.argv[1]).resolve())
    for name in sys.argv[2:] or SCENARIOS:
        with tempfile.TemporaryDirectory() as scratch:
            SCENARIOS[name](heldout, Path(scratch))


if __name__ == "__main__":
    main()
