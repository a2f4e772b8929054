"""Writing a file's input back with a model's predictions, a batch at a time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO, cast

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.features.table.averages import one_warning_of_unseen_cells
from loglinear.files import FilePath
from loglinear.formats.datasets import Places, naming_places, row_name
from loglinear.formats.reading import Reading
from loglinear.formats.rows.examples import Examples
from loglinear.models.base import FittedModel
from loglinear.models.classifier import Classifier
from loglinear.tasks.file_layout import reading_for_model
from loglinear.tasks.options import PredictOptions, ReadingOptions
from loglinear.tasks.raw_text import model_for_input
from loglinear.tasks.saved_models import adjusted_model
from loglinear.tasks.tagging import least_certain_first, tagged_batches

if TYPE_CHECKING:  # Importing every kind of model would slow the start of a command.
    from loglinear.models.extractor import ExtractorModel
    from loglinear.models.taggers.tagger import Tagger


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
    model = model_for_input(adjusted_model(model, options, reading.encoding), options)
    if reading.text is not None and model.kind not in ("classifier", "extractor"):
        raise InputError("a tagger reads ", Setting("text"), " only as raw text; add ", Setting("raw"))
    if not options.sample:
        options.refuse(["random_state"], "applies only with ", Setting("sample"))
    if not reading.pins:
        reading.refuse(["label_names"], "applies only with ", Setting("pins"))
    files = [(path, reading_for_model(model, path, reading)) for path in paths]
    if files and files[0][1].task == "extract":
        _extract(cast("ExtractorModel", model), files, options, out)
        return
    for path, layout in files:
        with one_warning_of_unseen_cells():
            if isinstance(model, Classifier):
                _classify(model, path, layout, options, out)
            else:
                for text in tagged_batches(cast("Tagger", model), path, layout, options):
                    out.write(text)
                    out.flush()


def _classify(model: Classifier, path: FilePath, reading: Reading, options: PredictOptions, out: TextIO) -> None:
    options.allow_only(("probabilities", "explain", "uncertain_first"), "a classifier")
    if options.explain:
        options.refuse(["uncertain_first"], "does not apply with ", Setting("explain"))
    is_sorted = options.uncertain_first
    batches = (
        [reading.examples(path, False, model.labels)] if is_sorted else reading.example_batches(path, model.labels)
    )
    done = 0
    for examples in batches:
        with naming_places(Places(len(examples), partial(examples.where, path, before=done))):
            if options.explain:
                from loglinear.explain.contributions import explain_rows
                from loglinear.features.batch import take_rows

                for row in range(len(examples)):
                    explained = explain_rows(model, take_rows(examples.rows, np.array([row])))
                    out.write(f"# {row_name(path, row, done)}\n{explained.text()}\n\n")
            else:
                chances = model.predict_proba(examples.rows)
                if is_sorted:
                    order = _least_certain_rows(examples, chances)
                    examples, chances = examples.in_order(order), chances[order]
                best = [model.labels[label] for label in chances.argmax(axis=1).tolist()]
                examples.write(out, best, chances if options.probabilities else None, model.labels)
        done += len(examples)
        out.flush()


def _least_certain_rows(examples: Examples, chances: np.ndarray) -> list[int]:
    entropy = -(chances * np.log(np.maximum(chances, np.finfo(float).tiny))).sum(axis=1)
    inputs: Any = examples.records if examples.kind == "matrix" else examples.rows
    inputs = list(zip(*inputs.values(), strict=True)) if examples.kind == "table" else inputs
    return least_certain_first(list(range(len(examples))), entropy, inputs)


def _extract(
    model: "ExtractorModel", files: list[tuple[FilePath, Reading]], options: PredictOptions, out: TextIO
) -> None:
    """The records of all the files are written as one, since Label Studio imports a single list."""
    from loglinear.formats.sources import suffix_of
    from loglinear.formats.spans.writing import SpanWriter
    from loglinear.formats.texts import TextRecord, record_blocks

    options.allow_only(("to", "probabilities", "uncertain_first", "spans"), "an extractor")
    reading = files[0][1]
    offsets = reading.offsets if "offsets" in reading.given else None
    writer = SpanWriter(options.to, offsets, options.probabilities, reading.span_layout())
    blocks: Iterable[list[TextRecord]] = (
        block
        for path, own in files
        for block in record_blocks(path, own, options.whole or (options.to == "brat" and suffix_of(path) == ".txt"))
    )
    if options.uncertain_first:
        records = [record for block in blocks for record in block]
        texts = [record.text for record in records]
        blocks = [least_certain_first(records, model.uncertainty(texts), texts)]

    def answers() -> Iterator[tuple[str, Any, dict[str, Any]]]:
        for block in blocks:
            found = model.predict([record.text for record in block], options.threads)
            yield from ((record.text, spans, record.fields) for record, spans in zip(block, found, strict=True))
            out.flush()

    out.writelines(writer.lines(answers()))
