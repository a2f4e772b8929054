"""Cutting raw text into words with a tagger of characters."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from loglinear.features.batch import Batch
from loglinear.features.lexicon import Lexicon
from loglinear.kernels.offsets import offsets_of, split
from loglinear.kernels.simd import padded
from loglinear.models.taggers.tagger import Tagger
from loglinear.text import matching
from loglinear.text.batches import over_texts
from loglinear.text.characters import characters
from loglinear.text.word_cutting import cut_words, word_edges

_LABEL = re.compile(r"[BMIES]([-_].+)?", re.DOTALL)
# Two or more Latin letters or digits, with their accents and their full-width forms.
_LATIN_RUN = re.compile("[0-9A-Za-zÀ-ÖØ-öø-ɏ\\u0300-\\u036fḀ-ỿ０-９Ａ-Ｚａ-ｚ]{2,}")
# The constraints that white space and a dictionary can put on a character's label.
_FREE, _OPENS, _OPENS_ONLY, _INSIDE, _CONTINUES = range(5)
# Labels for the last three of those, numbered after the model's own.
_SPARE_LABELS = "B", "M", "E"


class _Rules(NamedTuple):
    labels: np.ndarray
    opens: np.ndarray  # whether each label opens a word
    closes: np.ndarray
    masks: np.ndarray  # what each constraint adds to the node scores
    has_middle: bool


def segment(model: Tagger, texts: Iterable[str], dictionary: Any = None, n_jobs: int | None = 1) -> list[list[str]]:
    """The words of each text. A run of white space is a piece of its own, so `"".join(words) == text`.

    The words of `dictionary` are kept whole, except where one would cut a run of Latin letters or digits. For many
    calls, give it as a `Lexicon`, which is indexed once.

    >>> import loglinear as ll
    >>> model = ll.CRF("characters").fit([list("我在北京")], [list("SSBE")]).model_
    >>> segment(model, ["我在 北京"]), segment(model, ["我在北京"], ["我在"])
    ([['我', '在', ' ', '北京']], [['我在', '北京']])
    """
    rules = _rules_of(model)

    def words(held: list[str], path: np.ndarray, _: np.ndarray) -> list[list[str]]:
        return cut_words(held, rules.opens.take(path), rules.closes.take(path))

    return _from_paths(words, model, rules, texts, dictionary, n_jobs)


def character_labels(
    model: Tagger, texts: Iterable[str], dictionary: Any = None, n_jobs: int | None = 1
) -> list[list[str]]:
    """The labels by which `segment` cuts: one for each character that is not white space.

    >>> import loglinear as ll
    >>> character_labels(ll.CRF("characters").fit([list("在北京")], [list("SBE")]).model_, ["在 北京"])
    [['S', 'B', 'E']]
    """
    rules = _rules_of(model)

    def labels(_: list[str], path: np.ndarray, starts: np.ndarray) -> list[list[str]]:
        return split(rules.labels.take(path).tolist(), starts)

    return _from_paths(labels, model, rules, texts, dictionary, n_jobs)


def _from_paths(
    answer: Callable[[list[str], np.ndarray, np.ndarray], list[list[str]]],
    model: Tagger,
    rules: _Rules,
    texts: Iterable[str],
    dictionary: Any,
    n_jobs: int | None,
) -> list[list[str]]:
    """Tag the characters, and call `answer` with each batch of texts, their labels, and where each text's start."""
    if dictionary is not None and not isinstance(dictionary, Lexicon):
        dictionary = Lexicon(dictionary)

    def work(held: list[str], first: int) -> list[list[str]]:
        runs = [text.split() for text in held]
        solid = list(map("".join, runs))
        batch = Batch(characters("".join(solid)), offsets_of(list(map(len, solid))), first)
        constraints = mask = None
        if dictionary is not None or any(len(own) > 1 for own in runs):
            constraints = _constraints(batch, [run for own in runs for run in own], dictionary)
            mask = rules.masks.take(constraints, axis=0)
        path = np.concatenate(list(model.answer(batch, mask, lambda chain, _: [chain.best_path()])))
        if constraints is not None and not rules.has_middle:
            path = np.where(constraints >= _OPENS_ONLY, np.int64(len(model.states) - _OPENS_ONLY) + constraints, path)
        return answer(held, path, batch.bounds())

    return over_texts(work, texts, model.safe_jobs(n_jobs), model.batch_size(False))


def _matches(runs: Batch, text: str, dictionary: Lexicon) -> np.ndarray:
    """Each character's place in a word of the dictionary. `text` has the runs of characters, with spaces between."""
    tokens, latin = list(runs.rows), []
    passed = spaces = 0
    for found in _LATIN_RUN.finditer(text):
        spaces, passed = spaces + text.count(" ", passed, found.start()), found.end()
        start, stop = found.start() - spaces, passed - spaces
        # A match is made of whole tokens, and neither starts nor ends at an empty one.
        tokens[start:stop] = [found[0], *[""] * (stop - start - 1)]
        latin.append((start, stop))
    marks = dictionary.find(runs._replace(rows=tokens))
    for start, stop in latin:
        if (mark := marks.item(start)) in (matching.SINGLE, matching.END):
            marks[start:stop] = matching.INSIDE
            marks[start], marks[stop - 1] = matching.BEGIN if mark == matching.SINGLE else matching.INSIDE, matching.END
    return marks


def _constraints(batch: Batch, pieces: list[str], dictionary: Lexicon | None) -> np.ndarray:
    """Each character's constraint. A word opens after white space and around a dictionary word, never within one."""
    runs = batch._replace(starts=offsets_of(list(map(len, pieces))))
    constraints = np.full(runs.size + 1, _FREE, np.uint8)
    constraints[runs.bounds()] = _OPENS
    if dictionary is not None:
        marks, own = _matches(runs, " ".join(pieces), dictionary), constraints[:-1]
        constraints[1:][(marks == matching.END) | (marks == matching.SINGLE)] = _OPENS
        own[marks == matching.SINGLE] = _OPENS
        own[marks == matching.BEGIN] = _OPENS_ONLY
        own[marks == matching.INSIDE] = _INSIDE
        own[marks == matching.END] = _CONTINUES
    return constraints[:-1]


def _rules_of(model: Tagger) -> _Rules:
    if not isinstance(model, Tagger):
        raise ValueError(f"segmenting takes a tagger of characters, not {model!r:.60}")
    return _rules(tuple(model.label_objects), tuple(model.states))


@functools.lru_cache(16)
def _rules(labels: tuple[Any, ...], states: tuple[Any, ...]) -> _Rules:
    """The rules for a model's states, given the label of each."""
    for label in labels:
        if not isinstance(label, str) or not _LABEL.fullmatch(label):
            raise ValueError(f"to segment, a model's labels must be B, M, E and S (or B and I), but one is {label!r}")
    opens, closes = word_edges(states)
    free, middle = np.ones_like(opens), ~opens & ~closes
    # A model that never saw a long word has no path through one. It is told only where such a word starts.
    within = [opens & ~closes, middle, ~opens] if middle.any() else [opens, free, free]
    masks = np.full((2 + len(within), padded(len(labels))), -np.inf)
    masks[:, : len(labels)] = np.where([free, opens, *within], 0.0, -np.inf)
    names, edges = np.array([*labels, *_SPARE_LABELS], object), word_edges([*states, *_SPARE_LABELS])
    return _Rules(names, *edges, masks, bool(middle.any()))
