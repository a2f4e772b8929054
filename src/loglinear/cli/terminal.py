"""Messages and progress, which go to standard error, and results, which go to standard output."""

import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any


def say(message: str) -> None:
    print("".join(c if c.isprintable() or c == "\u3000" else ascii(c)[1:-1] for c in message), file=sys.stderr)


def show(sections: Mapping[str, Any]) -> None:
    """Print text or listings under their titles."""
    style = "\033[1m{}\033[0m" if sys.stdout.isatty() else "{}"
    print(
        "\n\n".join(
            f"{style.format(title)}\n{body if isinstance(body, str) else body.text()}"
            for title, body in sections.items()
        )
    )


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

    console, logged = Console(stderr=True, quiet=quiet), 0.0

    def report(step: Any) -> None:
        nonlocal logged
        dev = "" if step.dev_error is None else f", dev error {step.dev_error:.2%}"
        line = f"Iteration {step.iteration}: objective {step.objective:,.2f}{dev}, {step.seconds:.1f} s"
        status.update(line)
        if not console.is_terminal and not quiet and abs(step.seconds - logged) >= 10:
            logged = step.seconds
            say(line)

    with console.status("Reading", refresh_per_second=5) as status:
        yield report
