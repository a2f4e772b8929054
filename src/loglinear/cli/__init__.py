"""The `loglinear` command. A command imports the library only when it runs, so that `--help` is quick."""

import atexit
import gc
import os
import sys
import warnings
from typing import Annotated, Any

import typer

import loglinear
from loglinear.cli import compare, convert, demo, evaluate, inspect, predict, train
from loglinear.cli.flags import worded
from loglinear.cli.help import GroupedCommand
from loglinear.cli.terminal import guarding_terminals, say

_HELP = ["-h", "--help"]

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": _HELP, "max_content_width": 110},
)
for _command in (
    train.train,
    predict.predict,
    evaluate.evaluate,
    inspect.inspect,
    compare.compare,
    convert.convert,
    demo.demo,
):
    app.command(cls=GroupedCommand)(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"loglinear {loglinear.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Train and use fast, exact log-linear taggers and classifiers. Try: loglinear demo"""


def _show_help(name: str) -> None:
    """Print a command's help. Parsing its options would make Typer load validators, and take twice as long."""
    group: Any = typer.main.get_command(app)
    if command := group.commands.get(name):
        context = command.context_class(command, info_name=f"loglinear {name}", **group.context_settings)
        print(command.get_help(context), flush=True)
        sys.exit(0)


def _show_message(kind: str, message: BaseException | str) -> None:
    first, *others = worded(message)
    say(f"{kind}: {first or 'out of memory'}")
    for line in others:
        say(f"  {line}")


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _show_message("warning", message)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A failure is a message on standard error, and a status that is not zero."""
    gc.set_threshold(500_000)  # Importing and reading make many objects and few cycles.
    atexit.register(gc.freeze)  # Or a last search for cycles takes a tenth of a second.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would only spin beside ours.
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if len(arguments) == 2 and arguments[1] in _HELP:
            _show_help(arguments[0])
        with warnings.catch_warnings(), guarding_terminals():
            warnings.showwarning = _show_warning
            try:
                app(arguments, prog_name="loglinear")
            finally:
                sys.stdout.flush()
    except BrokenPipeError:
        # Or Python would complain as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(1)
    except (ValueError, MemoryError, ImportError) as error:
        _show_message("error", error)
        sys.exit(1)
