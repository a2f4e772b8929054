"""Turning the fields of the tasks' dataclasses into a command's options, and wording parameters as those options."""

import functools
import inspect
import itertools
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from typing import Annotated, Any

from typer import Option

from loglinear.errors import LineBreak, Message, Setting

Command = Callable[..., None]

_spellings: dict[str, str] = {}  # the option that sets each parameter, by the parameter's name in Python


@dataclass(frozen=True)
class Flag:
    """The option that sets the `field` of a dataclass, from which it takes its type and its default.

    `names` are its spellings, if it is not spelt like the field. With `parse`, the option may be repeated, and
    `parse` turns its values into the field's. With `means`, the option is a switch that gives the field that value.
    """

    field: str
    metavar: str | None
    help: str
    names: tuple[str, ...] = ()
    parse: Callable[[list[str]], Any] | None = None
    means: Any = None

    def parameter(self, annotation: Any, default: Any) -> inspect.Parameter:
        """The parameter from which Typer makes the option."""
        if self.parse:
            annotation = list[str] | None
        if self.means:
            annotation, default = bool, False
        name = self.field.replace("_", "-")
        names = self.names or [f"--{name}/--no-{name}" if annotation == bool | None else f"--{name}"]
        _spellings[self.field] = names[0].partition("/")[0]
        annotation = Annotated[annotation, Option(*names, metavar=self.metavar, help=self.help)]
        return inspect.Parameter(self.field, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    def value(self, given: Any) -> Any:
        """The field's value, from what Typer found on the command line."""
        if self.parse:
            return self.parse(given) if given else None
        return (self.means if given else None) if self.means else given


def with_flags(*flags: Flag) -> Callable[[Command], Command]:
    """Give a command these options, and pass it their values in those of its parameters that are dataclasses.

    Help lists the command's other parameters before the options or, if they are keyword-only, after them.
    """

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters.values()
        groups: dict[str, Any] = {each.name: each.annotation for each in own if is_dataclass(each.annotation)}
        owners = {field.name: (name, field) for name, group in groups.items() for field in fields(group)}

        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            values: dict[str, dict[str, Any]] = {name: {} for name in groups}
            for flag in flags:
                values[owners[flag.field][0]][flag.field] = flag.value(arguments.pop(flag.field))
            command(**arguments, **{name: group(**values[name]) for name, group in groups.items()})

        plain = [each for each in own if each.name not in groups]
        declared = [flag.parameter(owners[flag.field][1].type, owners[flag.field][1].default) for flag in flags]
        parameters = sorted(declared + plain, key=lambda each: each.kind)
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def worded(message: BaseException | str) -> list[str]:
    """The lines of an error or a warning, with each parameter that it names spelt as its option."""
    if not isinstance(message, Message):
        return [str(message)]
    parts = [f"in the {message.data} data, " if message.data else "", *message.args]
    runs = itertools.groupby(parts, lambda part: isinstance(part, LineBreak))
    return [Message(*line).worded(_as_option) for is_break, line in runs if not is_break]


def _as_option(setting: Setting) -> str:
    if (option := _spellings.get(setting.name)) is None:
        return str(setting)
    if setting.value is False:
        return f"--no-{option[2:]}"
    return option if setting.value is ... or setting.value is True else f"{option} {setting.value}"


def comma_separated(values: list[str]) -> list[str]:
    """The names in an option that may be repeated, or hold commas."""
    return [name.strip() for value in values for name in value.split(",")]


def pairs(
    values: list[str], option: str, separator: str | None, shape: str, last: bool = False
) -> list[tuple[str, str]]:
    """Each value cut in two at its first `separator`, or at its `last`. `shape` says what a value should be like."""
    found = [(value.rsplit if last else value.split)(separator, 1) for value in values]
    if bad := [value for value, pair in zip(values, found, strict=True) if len(pair) != 2 or not all(pair)]:
        raise ValueError(f"{option} takes {shape}, not {bad[0]!r}")
    return [(first, second) for first, second in found]
