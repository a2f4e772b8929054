"""What the suites share: timing, and the rows that they report."""

import gc
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple


class Row(NamedTuple):
    """One comparison. Less is better, so the ratio is `theirs / ours`."""

    work: str
    peer: str
    theirs: float
    ours: float
    note: str = ""
    unit: str = "s"


def timed(function: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The least seconds of so many calls, and the last one's result."""
    best = float("inf")
    for _ in range(repeats):
        gc.collect()
        started = time.perf_counter()
        result = function()
        best = min(best, time.perf_counter() - started)
    return best, result


LOGLINEAR = [sys.executable, "-m", "loglinear"]

# A child's peak includes its parent's memory at the fork, so a small process starts the command.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
# On Linux: without the pages of mapped files, which the system takes back when it needs them.
_MEASURE_ANONYMOUS = """
import re, subprocess, sys, time
started, peak = time.perf_counter(), 0
with subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL) as child:
    while child.poll() is None:
        peak = max([peak, *map(int, re.findall(r"RssAnon:\\s*(\\d+)", open(f"/proc/{child.pid}/status").read()))])
        time.sleep(0.01)
print(time.perf_counter() - started, peak)
sys.exit(child.returncode)
"""


def measured(*command: Any, anonymous: bool = False) -> tuple[float, float]:
    """The seconds and the peak megabytes of a command."""
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE_ANONYMOUS if anonymous else _MEASURE, *map(str, command)],
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
