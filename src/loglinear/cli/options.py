"""The options that several commands share."""

import os
import stat
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from loglinear.files import check_output
from loglinear.formats.format_options import READING_OPTIONS

ModelFile = Annotated[
    str, Argument(metavar="MODEL", help="A model of ours, or of CRFsuite, CRF++, Wapiti or LIBLINEAR.")
]
Format = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="To tag: columns, conllu, segmented, slashed, slashed-characters, crfsuite. To extract: spans. "
        "To classify: csv, jsonl, libsvm, text, folders, events. The file's name or the model suggests one.",
    ),
]
Encoding = Annotated[str, Option(metavar="NAME", help="Of the input. Output is always UTF-8.")]
Label = Annotated[
    str | None, Option(metavar="COLUMN", help="The label's name, or position from 0. Default: the last, or UPOS.")
]
Columns = Annotated[list[str] | None, Option(metavar="NAMES", help="CoNLL-U's input columns. Default: FORM.")]
Text = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Read this column as a document, and no other. Spans: the key of the text."),
]
Weight = Annotated[str | None, Option(metavar="COLUMN", help="The column of each row's weight.")]
Ignore = Annotated[list[str] | None, Option(metavar="COLUMNS", help="Columns that are not input.")]
Header = Annotated[bool | None, Option("--header/--no-header", help="Without a header, columns are named 0, 1, 2...")]
Counts = Annotated[bool | None, Option("--counts/--no-counts", help="Events start with a count.")]
Decimal = Annotated[str | None, Option(metavar="MARK", help="CSV: the decimal mark, a point or a comma.")]
Thousands = Annotated[str | None, Option(metavar="MARK", help="CSV: the mark between groups of three digits.")]
Template = Annotated[str | None, Option(metavar="FILE", help="A CRF++ template, or Wapiti's patterns.")]
Features = Annotated[str | None, Option(metavar="NAME", help="A ready-made set: words or characters.")]
Lexicons = Annotated[list[str] | None, Option("--lexicon", metavar="NAME=FILE", help="A word list, an entry a line.")]
C1 = Annotated[float | None, Option(metavar="X", help="The L1 penalty. Default: 0.")]
C2 = Annotated[float | None, Option(metavar="X", help="The L2 penalty. Default: what suits the features, or 1.")]
MaxIter = Annotated[int | None, Option(metavar="N", help="Stop after so many iterations.")]
Scheme = Annotated[
    str | None, Option(metavar="NAME", help="Keep predictions well formed: auto, iob2, iobes, bmes or none.")
]
Forbid = Annotated[list[str] | None, Option(metavar="'A B'", help="Never predict the label B after A.")]
Beam = Annotated[int | None, Option(metavar="N", help="MEMM, HMM: keep so many states a token.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Threads. Default: one for each core.")]
Seed = Annotated[int, Option(metavar="N", help="For whatever is random.")]

_INPUT_OPTIONS = ("dev", "test", "predictions", "template", "embeddings", "dictionary")


def listed(values: list[str] | None) -> list[str]:
    """The names in an option that may be repeated, or hold commas."""
    return [name.strip() for value in values or () for name in value.split(",")]


def pairs(
    values: list[str] | None, option: str, separator: str | None, shape: str, last: bool = False
) -> list[tuple[str, str]]:
    """Each value cut at its first `separator`, or its `last`."""
    found = [(value.rsplit if last else value.split)(separator, 1) for value in values or ()]
    if bad := [value for value, pair in zip(values or (), found, strict=True) if len(pair) != 2 or not all(pair)]:
        raise ValueError(f"{option} takes {shape}, not {bad[0]!r}")
    return [(first, second) for first, second in found]


def reading_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that are fields of `Reading`, and that the user gave."""
    chosen = {name: given[name] for name in ("format", "encoding", *READING_OPTIONS) if given.get(name) is not None}
    return chosen | {name: listed(chosen[name]) for name in ("columns", "ignore") if name in chosen}


def refuse_unused(given: Mapping[str, Any], names: tuple[str, ...], reason: str) -> None:
    """Refuse any of these options that the user gave."""
    if stray := [name for name in names if given.get(name) is not None]:
        raise ValueError(f"{flag(stray[0])} {reason}")


def flag(name: str) -> str:
    renamed = {"lexicons": "lexicon", "forbidden": "forbid", "kind": "bernoulli", "n_states": "states"}
    return "--" + renamed.get(name, name).replace("_", "-")


def check_outputs(inputs: list[str | None], given: Mapping[str, Any], *outputs: str | None) -> None:
    """Fail before any work if writing an output, or standard output, would change an input or another output.

    `inputs` are a command's arguments. The files that its options name are found in `given`.
    """
    lexicons = [path for _, path in pairs(given.get("lexicons"), "--lexicon", "=", "NAME=FILE")]
    paths = [path for path in (*inputs, *lexicons, *map(given.get, _INPUT_OPTIONS)) if path]
    piped, written = _file_behind(sys.stdin) if "-" in paths else None, _file_behind(sys.stdout)
    for path in paths if written else ():
        if written == (piped if path == "-" else _identity(path)):
            raise ValueError(f"standard output is also the input {path}; write to another file")
    for number, output in enumerate(outputs):
        if output:
            check_output(output, [*paths, *outputs[:number]])
            folders = Path(output).resolve().parents if Path(output).is_file() else ()
            if (piped and piped == _identity(output)) or any(Path(path).resolve() in folders for path in paths):
                raise ValueError(f"{output} is also an input; write to another file")


def _identity(file: str | int) -> tuple[int, int] | None:
    """What tells a regular file from all others, under any of its names."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _file_behind(stream: Any) -> tuple[int, int] | None:
    try:
        return _identity(stream.fileno())
    except OSError:  # The stream is in memory.
        return None


def decoding_options(given: Mapping[str, Any]) -> dict[str, Any]:
    chosen = {name: given[name] for name in ("scheme", "beam") if given.get(name) is not None}
    if given.get("forbid"):
        chosen["forbidden"] = pairs(given["forbid"], "--forbid", None, "two labels with a space between them")
    return chosen | ({"scheme": None} if chosen.get("scheme") == "none" else {})


def word_lists(given: Mapping[str, Any]) -> dict[str, list[str]]:
    from loglinear.formats.word_lists import read_word_list

    return {
        name: read_word_list(path, given["encoding"])
        for name, path in pairs(given.get("lexicons"), "--lexicon", "=", "NAME=FILE")
    }


def opened(path: str, given: Mapping[str, Any]) -> Any:
    """The model in a file, under the constraints and with the word lists that the user gave."""
    from dataclasses import replace

    from loglinear.cli.terminal import announce_compiling
    from loglinear.interop.opening import open_model

    announce_compiling()
    model = open_model(path)
    for name, entries in word_lists(given).items():
        from loglinear.models.lexicons import with_lexicon

        model = with_lexicon(model, name, entries)
    tagger, changes = getattr(model, "tagger", model), decoding_options(given)
    if changes.get("scheme") == "auto":
        changes["scheme"] = tagger.record.scheme
    if stray := [name for name in changes if not hasattr(tagger, name)]:
        raise ValueError(f"--{stray[0].removesuffix('den')} does not apply to this {tagger.kind}")
    if "forbidden" in changes:
        labels = {str(label): label for label in tagger.labels}
        changes["forbidden"] = tagger.forbidden + [
            [labels.get(each, each) for each in pair] for pair in changes["forbidden"]
        ]
    if not changes:
        return model
    return replace(model, **changes) if tagger is model else replace(model, tagger=replace(tagger, **changes))
