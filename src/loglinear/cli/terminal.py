"""Messages and progress, which go to standard error, and results, which go to standard output."""

import functools
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _Screen:
    """A terminal on which control characters are spelt out, so that a user's text cannot steer it."""

    def __init__(self, stream: TextIO) -> None:
        self.unguarded = stream

    def write(self, text: str) -> int:
        self.unguarded.write(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.unguarded, name)


@contextmanager
def guarding_terminals() -> Iterator[None]:
    """Guard whichever standard streams are terminals. Redirected output stays exact."""
    out: Any = _Screen(sys.stdout) if sys.stdout.isatty() else sys.stdout
    err: Any = _Screen(sys.stderr) if sys.stderr.isatty() else sys.stderr
    with redirect_stdout(out), redirect_stderr(err):
        yield


def say(message: str) -> None:
    print("".join(c if c.isprintable() or c == "\u3000" else ascii(c)[1:-1] for c in message), file=sys.stderr)


def show(sections: Mapping[str, Any]) -> None:
    """Print text or listings under their titles."""
    for number, (title, body) in enumerate(sections.items()):
        print(end="\n" * bool(number))
        if isinstance(screen := sys.stdout, _Screen):
            screen.unguarded.write("\033[1m")
            screen.write(title)
            screen.unguarded.write("\033[0m\n")
        else:
            print(title)
        print(body if isinstance(body, str) else body.text())


@functools.cache
def announce_compiling() -> None:
    """Say why the first run is slow, if code turns out to need compiling."""
    from numba.core import event

    class Announcer(event.Listener):
        done = False

        def on_start(self, _: Any) -> None:
            if not self.done:
                say("Compiling for this machine. That takes some seconds, and happens once.")
            self.done = True

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Announcer())


@contextmanager
def progress(quiet: bool = False) -> Iterator[Callable[[Any], None]]:
    """A callback for `fit`: a live line on a terminal, and a line every ten seconds in a log."""
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    from loglinear.progress import silenced

    console, logged = Console(file=getattr(sys.stderr, "unguarded", sys.stderr), quiet=quiet), 0.0
    spinner = Spinner("dots", "Reading", style="status.spinner")

    def report(step: Any) -> None:
        nonlocal logged
        dev = "" if step.dev_error is None else f", dev error {step.dev_error:.2%}"
        if (f1 := getattr(step, "dev_f1", None)) is not None:
            dev = f", dev F1 {f1:.2%}"
        line = f"Iteration {step.iteration}: objective {step.objective:,.2f}{dev}, {step.seconds:.1f} s"
        spinner.update(text=line)
        if not console.is_terminal and not quiet and abs(step.seconds - logged) >= 10:
            logged = step.seconds
            say(line)

    # Rich can print what is written meanwhile above its live line, which suits only what is bound for the screen.
    shares_screen = sys.stdout.isatty() and not quiet
    live = Live(spinner, console=console, transient=True, redirect_stdout=shares_screen, redirect_stderr=not quiet)
    with live, silenced(quiet):
        yield report
