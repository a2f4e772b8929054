"""Writing a file's input back with a model's predictions, a batch at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING, Any, TextIO, cast

import numpy as np

from loglinear.errors import Setting
from loglinear.features.table.averages import one_warning_of_unseen_cells
from loglinear.files import FilePath
from loglinear.formats.datasets import Places, naming_places, row_name
from loglinear.formats.reading import Reading
from loglinear.formats.rows.json_lines import read_objects
from loglinear.formats.sources import TextBlock, bad_line, read_blocks, suffix_of
from loglinear.models.base import FittedModel
from loglinear.models.classifier import Classifier
from loglinear.tasks.file_layout import reading_for_model
from loglinear.tasks.options import PredictOptions, ReadingOptions
from loglinear.tasks.saved_models import adjusted_model
from loglinear.tasks.tagging import least_certain_first, tagged_batches

if TYPE_CHECKING:  # Importing every kind of model would slow the start of a command.
    from loglinear.models.extractor import ExtractorModel
    from loglinear.models.taggers.tagger import Tagger

_BY_LINE = ("text", "libsvm", "events")


def predict_on_files(
    model: FittedModel | FilePath,
    paths: Sequence[FilePath],
    out: TextIO,
    options: PredictOptions = PredictOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Write the input back with its predicted labels, as `loglinear predict` does.

    Each batch is answered, and `out` is flushed, before more is read. So a pipe is answered as its input arrives.

    Parameters
    ----------
    model : FittedModel or path
        The model, or its file.
    paths : list of paths
        The files to label. "-" is standard input.
    out : text stream
        Where to write.
    options : PredictOptions
        Changes to the model, and what to write.
    reading : ReadingOptions
        How to read the files, where that differs from how the model's training data was read.
    """
    model = adjusted_model(model, options, reading.encoding)
    if not options.sample:
        options.refuse(["random_state"], "applies only with ", Setting("sample"))
    for path in paths:
        layout = reading_for_model(model, path, reading)
        with one_warning_of_unseen_cells():
            if isinstance(model, Classifier):
                _classify(model, path, layout, options, out)
            elif layout.task == "extract":
                _extract(cast("ExtractorModel", model), path, layout, options, out)
            else:
                for text in tagged_batches(cast("Tagger", model), path, layout, options):
                    out.write(text)
                    out.flush()


def _classify(model: Classifier, path: FilePath, reading: Reading, options: PredictOptions, out: TextIO) -> None:
    options.allow_only(("probabilities", "explain"), "a classifier")
    blocks: Iterable[Any] = [path]
    # JSON lines can be read in pieces only if the model knows its columns, since a record may leave some out.
    # A `.json` file may be one list.
    if reading.format in _BY_LINE or (reading.format == "jsonl" and reading.columns and suffix_of(path) != ".json"):
        pieces = (TextBlock(path, *block) for block in read_blocks(path, reading.encoding))
        blocks = (piece for piece in pieces if reading.format == "text" or piece.text.strip())
    done = 0
    for block in blocks:
        examples = reading.examples(block, False, model.labels)
        with naming_places(names := Places(len(examples), partial(row_name, path, before=done))):
            if options.explain:
                from loglinear.explain.contributions import explain_rows
                from loglinear.features.batch import take_rows

                for row in range(len(names)):
                    explained = explain_rows(model, take_rows(examples.rows, np.array([row])))
                    out.write(f"# {names[row]}\n{explained.text()}\n\n")
            else:
                chances = model.predict_proba(examples.rows)
                best = [model.labels[label] for label in chances.argmax(axis=1).tolist()]
                examples.write(out, best, chances if options.probabilities else None, model.labels)
        done += len(examples)
        out.flush()


def _extract(model: "ExtractorModel", path: FilePath, reading: Reading, options: PredictOptions, out: TextIO) -> None:
    from loglinear.formats.span_data import span_lines

    options.allow_only(("to", "uncertain_first", "spans"), "an extractor, whose spans come with their probabilities")
    blocks: Iterable[list[str]] = _texts(path, reading)
    if options.uncertain_first:
        texts = [text for block in blocks for text in block]
        blocks = [least_certain_first(texts, model.entropy(texts))]

    def records() -> Iterator[tuple[str, Any]]:
        for texts in blocks:
            yield from zip(texts, model.predict(texts, options.threads), strict=True)
            out.flush()

    out.writelines(span_lines(records(), options.to))


def _texts(path: FilePath, reading: Reading) -> Iterator[list[str]]:
    """The texts for an extractor, a block at a time."""
    from loglinear.formats.span_data import text_to_label

    is_named = "text" in reading.given

    def text_of(place: int | str, record: dict[str, Any]) -> str:
        # The training file's key is used where a record has it. What `predict` writes has the usual one.
        fields = record["data"] if isinstance(record.get("data"), dict) else record
        try:
            return text_to_label(record, reading.text if is_named or reading.text in fields else None)
        except ValueError as error:
            raise bad_line(path, place, error) from None

    def text_in(line: int, text: str) -> str:
        """The text of a line that may be JSON or raw text, since a pipe has no name to tell which."""
        try:
            return text_of(line, json.loads(text)) if text.startswith("{") else text
        except (ValueError, RecursionError):
            return text

    if is_named or suffix_of(path) in (".json", ".jsonl"):
        pieces = (TextBlock(path, *block) for block in read_blocks(path, reading.encoding))
        for piece in pieces if path == "-" else [path]:
            yield list(starmap(text_of, read_objects(piece, reading.encoding)))
        return
    for first, block in read_blocks(path, reading.encoding):
        yield list(starmap(text_in, enumerate(block[:-1].split("\n"), first)))
