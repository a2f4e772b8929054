"""Refusing input that a tagger could label, but that is plainly not in the form that it takes."""

import warnings
from typing import TYPE_CHECKING

from loglinear.errors import InputError, InputWarning, Setting
from loglinear.formats.detection import layout_other_than_columns
from loglinear.formats.reading import Reading
from loglinear.formats.sequences.sentence import Sentence, TokenLayout
from loglinear.kernels.strings import Strings
from loglinear.tasks.model_inputs import token_width

if TYPE_CHECKING:  # Importing every kind of model would slow the start of a command.
    from loglinear.models.taggers.tagger import Tagger

_COLUMNS, _SLASHED = Setting("format", "columns"), Setting("format", "slashed")
_REMEDIES = {
    "csv": ("CSV",),
    "quoted": ("cells in quotes, which training did not have; remove them, or keep them with ", _COLUMNS),
    "prose": ("a sentence a line; use ", Setting("raw"), " for prose, ", _SLASHED, ", or ", _COLUMNS, " if it is not"),
}


def check_sentences(model: "Tagger", sentences: list[Sentence], reading: Reading, is_first: bool) -> None:
    """Refuse a batch of sentences that seems to be in another format. Most checks look only at a file's first."""
    if sentences and reading.format == "columns" and not reading.partial:
        if is_first:
            _check_token_a_line(model, sentences, reading)
        _check_last_column(model, sentences, reading)
    if reading.format == "crfsuite" and is_first:
        _check_attributes(model, sentences)


def _check_token_a_line(model: "Tagger", sentences: list[Sentence], reading: Reading) -> None:
    """Refuse other layouts, whose lines would pass for tokens, since a model reads only its own columns."""
    width, is_exact = (reading.width, True) if reading.width else token_width(model)
    layout = layout_other_than_columns(
        sentences, reading, TokenLayout(width, labels=set(map(str, model.labels))), is_exact
    )
    if layout:
        raise InputError(
            f"{sentences[0].where}: the model takes a token a line, but this looks like ", *_REMEDIES[layout]
        )


def _check_attributes(model: "Tagger", sentences: list[Sentence]) -> None:
    """Refuse plain tokens, which would pass for CRFsuite's labels with no attributes or with unknown ones."""
    from loglinear.features.dicts import Items

    if not isinstance(model.features, Items) or model.features.arrays or not len(model.names.nodes):
        return
    items = [item for each in sentences[:100] for item in each.tokens]
    ids = model.names.nodes.ids(Strings.of(name for item in items for name in item))
    if not len(ids) or (len(items) >= 20 and ids.max() < 0):
        problem = "the model takes ready-made attributes, after a label and a TAB, and finds none that it knows"
        raise ValueError(f"{sentences[0].where}: {problem}; to tag plain tokens, use a model that has its template")


def _check_last_column(model: "Tagger", sentences: list[Sentence], reading: Reading) -> None:
    """Refuse a file that lacks an input column but has gold labels, and so is as wide as a correct one."""
    first = sentences[0].tokens[0]
    if isinstance(first, str) or reading.stacked or reading.label or reading.width not in (None, len(first)):
        return
    names, cells = set(map(str, model.labels)), [token[-1] for each in sentences[:20] for token in each.tokens]
    if len(cells) < 5 or sum(cell in names for cell in cells) < 0.9 * len(cells):
        return
    try:
        model.predict([[first[:-1]]])
    except ValueError:
        problem = (
            f"{sentences[0].where}: the last column holds labels, but the model reads it as input; "
            f"it takes {len(first)} columns before any label"
        )
        if reading.width:
            raise ValueError(problem) from None
        # Nothing is known of this model's training data, whose input may have been another tagger's labels.
        warnings.warn(InputWarning(problem), stacklevel=1)
