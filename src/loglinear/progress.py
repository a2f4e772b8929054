"""Telling the user what is being fetched, and how far a long step has come.

Messages are whole lines at the level INFO of the logger "loglinear". They go to standard error unless the program has
set up logging of its own, and `logging.getLogger("loglinear").setLevel(logging.WARNING)` silences them.
"""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_BETWEEN_REPORTS = 10


class _StandardError(logging.Handler):
    """Looks standard error up for each line, because a live display replaces it to print lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        if sys.stderr and not logging.root.handlers and _logger.handlers == [self]:
            print(record.getMessage(), file=sys.stderr)


_logger = logging.getLogger("loglinear")
_logger.addHandler(_StandardError())
_logger.setLevel(_logger.level or logging.INFO)


def announce(message: str) -> None:
    _logger.info(message)


@contextmanager
def silenced(quiet: bool = True) -> Iterator[None]:
    """Announce nothing during this block, if `quiet` is true."""
    level = _logger.level
    _logger.setLevel(logging.WARNING if quiet else level)
    try:
        yield
    finally:
        _logger.setLevel(level)


class Progress:
    """A step of `total` units of work, or of an unknown number. It reports every ten seconds."""

    def __init__(self, description: str, total: float | None = None) -> None:
        self._description, self._total, self._done, self._reported = description, total, 0.0, time.monotonic()

    def advance(self, units: float = 1) -> None:
        self._done += units
        if time.monotonic() - self._reported >= _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            done = f"{self._done / self._total:.0%}" if self._total else f"{self._done:,.0f} so far"
            announce(f"{self._description}: {done}")
