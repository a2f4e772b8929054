"""One spelling for each instant and each duration, whichever library made it."""

import datetime
import re
from decimal import Decimal
from typing import Any

import numpy as np

_SECONDS_IN = {"weeks": 604_800, "days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
_SECONDS_IN_FRACTION = {"milliseconds": "1e-3", "microseconds": "1e-6", "nanoseconds": "1e-9"}
_UNITS = {unit: Decimal(size) for unit, size in (_SECONDS_IN | _SECONDS_IN_FRACTION).items()}
# NumPy writes a duration as a count of units, and pandas and Python write it as days and a time of day.
_COUNT = re.compile(rf"(-?[0-9]{{1,20}}) ({'|'.join(_UNITS)})")
_CLOCK = re.compile(r"(?:(-?[0-9]{1,9}) days?,? \+?)?([0-9]{1,2}):([0-9]{2}):([0-9]{2}(?:\.[0-9]{1,9})?)")
_INSTANT = re.compile(r"(\d{4}-\d\d-\d\d)[ t](\d\d:\d\d:\d\d)(\.\d+)?(z|[-+]\d\d:?\d\d)?")


def spell_time(cell: Any) -> str:
    """Spell a cell that holds an instant or a duration."""
    return standard_time(str(cell).lower())


def standard_time(text: str) -> str:
    """Respell an instant in UTC, and a duration in seconds. Other text, which is in lower case, stays as it is.

    >>> standard_time("2024-03-01 01:00:00+01:00"), standard_time("1 days 00:00:01.5"), standard_time("2 hours")
    ('2024-03-01', '86401.5 seconds', '7200 seconds')
    """
    if found := _INSTANT.fullmatch(text):
        day, time, fraction, zone = found.groups("")
        whole = f"{day} {time}"
        if zone:
            try:
                whole = str(datetime.datetime.fromisoformat(whole + zone.upper()).astimezone(datetime.UTC))[:19]
            except (ValueError, OverflowError):
                return text
        return (whole + fraction.rstrip("0").rstrip(".")).removesuffix(" 00:00:00")
    if found := _COUNT.fullmatch(text):
        seconds = int(found[1]) * _UNITS[found[2]]
    elif found := _CLOCK.fullmatch(text):
        days, hours, minutes, rest = map(Decimal, found.groups("0"))
        seconds = ((days * 24 + hours) * 60 + minutes) * 60 + rest
    else:
        return text
    return f"{seconds.normalize():f} seconds"


TIME_TYPES = (datetime.datetime, datetime.timedelta, np.datetime64, np.timedelta64)
