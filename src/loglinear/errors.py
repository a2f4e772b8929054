"""Errors and warnings that keep their parts, so that each interface can word them in its own terms.

Python users read "sequence 3" and `max_iter`, where the command line shows a file's line and an option. So a message is
a series of strings, `Place`s and `Setting`s, and nothing has to search its text.
"""

import importlib
import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

_data_being_read: ContextVar[str | None] = ContextVar("data_being_read", default=None)


@dataclass(frozen=True)
class Place:
    """An example of the input, and perhaps one of its tokens, counting from 0."""

    example: int
    token: int | None = None
    unit: str = "sequence"  # or "row", or "text"

    def __str__(self) -> str:
        return f"{self.unit} {self.example}" + ("" if self.token is None else f", token {self.token}")


@dataclass(frozen=True)
class Setting:
    """A parameter that a message mentions, by its name in Python, and perhaps a value for it."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


@dataclass(frozen=True)
class LineBreak:
    """The end of one line of a message, as opposed to a line break in a user's text that the message quotes."""

    def __str__(self) -> str:
        return "\n"


def listed_lines(lines: Sequence[object], most: int, total: int | None = None) -> list[object]:
    """The parts of a message that shows at most `most` of the `lines`, and counts the rest of the `total`."""
    left = (len(lines) if total is None else total) - most
    shown = [*lines[:most], *[f"and {left:,} more"] * (left > 0)]
    return [part for line in shown for part in (LineBreak(), line)][1:]


class Message(Exception):
    """An exception whose arguments are joined into its text. Another message among them brings its own parts."""

    data: str | None = None  # "development" or "unlabelled", if the message is not about the training data

    def __init__(self, *parts: object) -> None:
        super().__init__(*(each for part in parts for each in (part.args if isinstance(part, Message) else [part])))

    @property
    def place(self) -> Place | None:
        """The example and token at fault, if the message names any."""
        return next((part for part in self.args if isinstance(part, Place)), None)

    @property
    def setting(self) -> Setting | None:
        """The first parameter that the message names, if any."""
        return next((part for part in self.args if isinstance(part, Setting)), None)

    def worded(self, setting: Callable[[Setting], str] = str) -> str:
        """The text, with each parameter spelled by the function `setting`."""
        return "".join(setting(part) if isinstance(part, Setting) else str(part) for part in self.args)

    def __str__(self) -> str:
        return (f"in the {self.data} data, " if self.data else "") + self.worded()


class InputError(Message, ValueError):
    """Bad data or a bad setting. `place` says which example and token is at fault, and `setting` which parameter.

    Examples
    --------
    >>> import loglinear as ll
    >>> try:
    ...     ll.HMM().fit([["a"], ["b", "c"]], [["X"], ["Y", None]])
    ... except ll.InputError as error:
    ...     error.place.example, error.place.token
    (1, 1)
    """


class InputWarning(Message, UserWarning):
    """Data that was read, but perhaps not as its author meant."""

    def __init__(self, *parts: object) -> None:
        super().__init__(*parts)
        self.data = _data_being_read.get()


class NotConverged(Message, UserWarning):
    """A fit stopped before it reached the optimum."""


class Separated(NotConverged):
    """An unpenalised fit has no finite optimum, because the features tell some classes apart without error."""


@contextmanager
def reading_data(which: str) -> Iterator[None]:
    """Mark the errors and warnings of this block as being about the "development" or "unlabelled" data."""
    before = _data_being_read.set(which)
    try:
        yield
    except InputError as error:
        error.data = which
        raise
    finally:
        _data_being_read.reset(before)


def check_number(name: str, value: Any, least: float = 0, most: float = math.inf, whole: bool = False) -> None:
    """Refuse a setting that is not a finite number from `least` to `most`."""
    kind = numbers.Integral if whole else numbers.Real
    if isinstance(value, kind) and least <= float(value) <= most and value != math.inf:
        return
    span = "above 0" if 0 < least < 1e-99 else f"of at least {least:g}"
    if most < math.inf:
        span = f"from {least:g} to {most:,}"
    raise InputError(Setting(name), f" must be a {'whole ' * whole}number {span}, not {value!r}")


def check_choice(name: str, value: Any, *choices: Any) -> None:
    """Refuse a setting that is none of the `choices`."""
    if value not in choices:
        listed = ", ".join(map(repr, choices[:-1]))
        raise InputError(Setting(name), f" must be {listed} or {choices[-1]!r}, not {value!r}")


def import_extra(module: str, extra: str, user: str) -> Any:
    """A module that an optional extra installs. If it is missing, the error says that `user` needs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(f"{user} needs {error.name or module}: pip install 'loglinear[{extra}]'") from None


def first_line(error: BaseException) -> str:
    """The gist of another library's error, for a message of one line."""
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
