"""Run the suites, and print each comparison as a row of a Markdown table."""

import argparse
import importlib
import os
import warnings
from pathlib import Path

SUITES = ("crf", "taggers", "inference", "logistic", "text", "solvers", "extraction", "switching", "files", "scale")


def _amount(value: float, unit: str) -> str:
    if unit == "s" and value < 0.1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora; docs/benchmarks.md gives its layout")
    parser.add_argument("suites", nargs="*", help=f"default: all of {', '.join(SUITES)}")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    warnings.simplefilter("ignore")
    print(f"{os.cpu_count()} cores")
    for suite in arguments.suites or SUITES:
        print(f"\n### {suite}\n\n| Work | Against | Theirs | Ours | Ratio | Notes |\n|---|---|--:|--:|--:|---|")
        for work, peer, theirs, ours, note, unit in importlib.import_module(f"benchmarks.{suite}").run(arguments.data):
            cells = (
                work,
                peer,
                _amount(theirs, unit),
                _amount(ours, unit),
                f"{theirs / ours:.{1 + (theirs < 2 * ours)}f}×",
                note,
            )
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
