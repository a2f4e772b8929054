"""Cutting raw text into words with a tagger of characters."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from loglinear.chain.words import cut_words, word_edges
from loglinear.features import matching
from loglinear.features.batch import Batch
from loglinear.features.lexicon import Lexicon
from loglinear.features.tokenizer import text_batches
from loglinear.kernels.offsets import offsets_of, split
from loglinear.kernels.vector import padded
from loglinear.models.tagger import Tagger

_LABEL = re.compile(r"[BMIES]([-_].+)?", re.DOTALL)
# What may be asked of a character's label.
_FREE, _OPENS, _OPENS_ONLY, _INSIDE, _CONTINUES = range(5)


def segment(model: Tagger, texts: Iterable[str], dictionary: Any = None) -> list[list[str]]:
    """The words of each text. A run of white space is a piece of its own, so `"".join(words) == text`.

    The words of `dictionary` are kept whole. For many calls, give it as a `Lexicon`, which is indexed once.

    >>> import loglinear as ll
    >>> model = ll.CRF("characters").fit([list("我在北京")], [list("SSBE")]).model_
    >>> segment(model, ["我在 北京"]), segment(model, ["我在北京"], ["我在"])
    ([['我', '在', ' ', '北京']], [['我在', '北京']])
    """
    opens, closes, _ = _rules_of(model)
    words = []
    for batch, path, _ in _paths(model, texts, dictionary):
        words += cut_words(batch, opens.take(path), closes.take(path))
    return words


def character_labels(model: Tagger, texts: Iterable[str], dictionary: Any = None) -> list[list[str]]:
    """The labels by which `segment` cuts: one for each character that is not white space.

    >>> import loglinear as ll
    >>> character_labels(ll.CRF("characters").fit([list("在北京")], [list("SBE")]).model_, ["在 北京"])
    [['S', 'B', 'E']]
    """
    names, labels = np.array(model.labels, object), []
    for _, path, starts in _paths(model, texts, dictionary):
        labels += split(names.take(path).tolist(), starts)
    return labels


def _paths(
    model: Tagger, texts: Iterable[str], dictionary: Any
) -> Iterator[tuple[list[str], np.ndarray, np.ndarray]]:
    """A batch of texts, their best labels, and where each text's labels start."""
    masks, first = _rules_of(model)[2], 0
    if dictionary is not None and not isinstance(dictionary, Lexicon):
        dictionary = Lexicon(dictionary)
    for held in text_batches(texts, model._tokens_at_once(False)):
        runs = [text.split() for text in held]
        solid = list(map("".join, runs))
        batch = Batch(list("".join(solid)), offsets_of(list(map(len, solid))), first)
        mask = None
        if dictionary is not None or any(len(own) > 1 for own in runs):
            run_starts = offsets_of([len(run) for own in runs for run in own])
            mask = masks.take(_demands(batch._replace(starts=run_starts), dictionary), axis=0)
        paths = model._answer(batch, mask, lambda chain, _: [chain.best_path()])
        yield held, np.concatenate(list(paths)), batch.bounds()
        first += len(held)


def _demands(runs: Batch, dictionary: Lexicon | None) -> np.ndarray:
    """A word opens after white space and around a word of the dictionary, and never within one."""
    demands = np.full(runs.size + 1, _FREE, np.uint8)
    demands[runs.bounds()] = _OPENS
    if dictionary is not None:
        marks, own = dictionary.find(runs), demands[:-1]
        demands[1:][(marks == matching.END) | (marks == matching.SINGLE)] = _OPENS
        own[marks == matching.SINGLE] = _OPENS
        own[marks == matching.BEGIN] = _OPENS_ONLY
        own[marks == matching.INSIDE] = _INSIDE
        own[marks == matching.END] = _CONTINUES
    return demands[:-1]


def _rules_of(model: Tagger) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if not isinstance(model, Tagger):
        raise ValueError(f"segmenting takes a tagger of characters, not {model!r:.60}")
    return _rules(tuple(model.labels))


@functools.lru_cache(16)
def _rules(labels: tuple[Any, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which labels open and which close a word, and the tagger's mask for each demand."""
    for label in labels:
        if not isinstance(label, str) or not _LABEL.fullmatch(label):
            raise ValueError(
                f"to segment, a model's labels must be B, M, E and S (or B and I), but one is {label!r}"
            )
    opens, closes = word_edges(labels)
    allowed = [np.ones_like(opens), opens, opens & ~closes, ~opens & ~closes, ~opens]
    masks = np.full((len(allowed), padded(len(labels))), -np.inf)
    masks[:, : len(labels)] = np.where(allowed, 0.0, -np.inf)
    return opens, closes, masks
