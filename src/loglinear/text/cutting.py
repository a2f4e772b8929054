"""Turning whole texts into a tagger's sequences, with what their line breaks and sentences say."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from loglinear.kernels.offsets import offsets_of, split
from loglinear.text.sentences import (
    SEPARATOR,
    ends_like_a_sentence,
    line_starts,
    starts_after_line_breaks,
    starts_after_stops,
    with_plain_line_breaks,
)
from loglinear.text.tokenizer import Tokens

_NO_TOKENS = np.empty(0, np.int64)
_OPENS = np.array(["none", "line", "paragraph"], object)
# Texts count as sentences if they hold at most so many further sentences each.
_MOST_FURTHER_SENTENCES = 0.2
# They count as prose if this share ends in a full stop or the like. Addresses and queries do not.
_LEAST_SHARE_WITH_STOP = 0.3


class CutTexts(NamedTuple):
    """Some texts as sequences. Each text has at least one, which is empty if the text has no tokens."""

    tokens: Tokens
    rows: list[Any]  # the tokens as the tagger sees them
    starts: np.ndarray  # sequence s is rows[starts[s] : starts[s + 1]]
    owners: list[int] | None  # the text of each sequence, or None if each text is one sequence
    barriers: np.ndarray  # the tokens that no span may run into from the token before

    @property
    def cuts(self) -> np.ndarray:
        """The tokens that open a sequence but not a text."""
        return _without(self.starts, self.tokens.starts)

    def sequences(self) -> list[list[Any]]:
        return [self.rows] if len(self.starts) == 2 else split(self.rows, self.starts)

    def by_text(self, answers: list[Any]) -> list[list[Any]]:
        """Group an answer for each sequence into a list for each text."""
        return split(answers, offsets_of(np.bincount(self.owners or range(len(answers)))))

    def with_cuts(self, cuts: np.ndarray) -> Self:
        """The texts with a further sequence starting at each of these tokens, none of which opens its text."""
        bounds = self.tokens.starts
        if not len(cuts):
            return self._replace(starts=bounds, owners=None)
        owners = np.sort(np.concatenate([np.arange(len(bounds) - 1), bounds.searchsorted(cuts, "right") - 1]))
        starts, barriers = np.sort(np.concatenate([bounds, cuts])), _without(self.barriers, cuts)
        return self._replace(starts=starts, owners=owners.tolist(), barriers=barriers)


@dataclass(frozen=True)
class Cutting:
    """How an extractor treats line breaks and sentences. Training decides it, and the model file holds it.

    The defaults, which leave a text as its tokens are, are those of a model of format version 1.
    """

    marks_lines: bool = False  # whether a token has a second column that says if it opens a line or a paragraph
    crosses_paragraphs: bool = True  # whether a span may cross a blank line
    split_above: int | None = None  # a text of more characters than this is split into sentences
    abbreviations: frozenset[str] = frozenset()  # further words whose full stop ends no sentence

    def cut(self, texts: list[str], tokens: Tokens) -> CutTexts:
        joined = with_plain_line_breaks(SEPARATOR.join(texts))
        rows: list[Any] = tokens.words
        lines = paragraphs = _NO_TOKENS
        line_positions: list[int] = []
        if "\n" in joined:
            line_positions, after_blanks = line_starts(joined)
            lines, paragraphs = _tokens_at(line_positions, texts, tokens), _tokens_at(after_blanks, texts, tokens)
        if self.marks_lines:
            opens = np.zeros(len(rows) + 1, np.int8)
            opens[lines], opens[paragraphs], opens[tokens.starts] = 1, 2, 2
            rows = list(zip(rows, _OPENS.take(opens[:-1]).tolist(), strict=True))
        whole = CutTexts(tokens, rows, tokens.starts, None, _NO_TOKENS if self.crosses_paragraphs else paragraphs)
        if self.split_above is None or len(joined) <= self.split_above or max(map(len, texts)) <= self.split_above:
            return whole
        positions = [start for start, _ in starts_after_stops(joined, self.abbreviations)]
        if self.split_above:  # Records, unlike prose, are never wrapped.
            positions += line_positions
        elif len(lines):
            for text, first in zip(texts, _first_positions(texts).tolist(), strict=False):
                positions += (first + start for start in starts_after_line_breaks(with_plain_line_breaks(text)))
        if not positions:
            return whole
        cuts, is_long = _tokens_at(positions, texts, tokens), np.array(list(map(len, texts))) > self.split_above
        return whole.with_cuts(cuts[is_long[tokens.starts.searchsorted(cuts, "right") - 1]])

    def state(self) -> dict[str, Any]:
        return vars(self) | {"abbreviations": sorted(self.abbreviations)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        saved = cls(**state)
        above = None if saved.split_above is None else int(saved.split_above)
        return replace(saved, split_above=above, abbreviations=frozenset(saved.abbreviations))


def _without(tokens: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`np.setdiff1d`, which takes longer than tagging a short text."""
    return np.array(sorted(set(tokens.tolist()).difference(others.tolist())), np.int64)


def _first_positions(texts: list[str]) -> np.ndarray:
    return offsets_of([len(text) + len(SEPARATOR) for text in texts])


def _tokens_at(positions: list[int], texts: list[str], tokens: Tokens) -> np.ndarray:
    """The first tokens at or after these positions in the joined texts, less those that open a text."""
    firsts = tokens.places[:, 0] + _first_positions(texts)[:-1].repeat(np.diff(tokens.starts))
    return _without(firsts.searchsorted(positions), tokens.starts)


def has_line_breaks(texts: Iterable[str]) -> bool:
    return any("\n" in with_plain_line_breaks(text.strip()) for text in texts)


def longest_unsplit(texts: Sequence[str], abbreviations: frozenset[str]) -> int | None:
    """The `split_above` that suits a model of these training texts, which is None unless each is one sentence or line.

    Prose is always split. A record such as an address may be written on several lines, so it is split only if it is
    far longer than any in training.
    """
    further = len(starts_after_stops(SEPARATOR.join(texts), abbreviations))
    further += sum(with_plain_line_breaks(text.strip()).count("\n") for text in texts)
    if further > _MOST_FURTHER_SENTENCES * len(texts):
        return None
    is_prose = sum(map(ends_like_a_sentence, texts)) >= _LEAST_SHARE_WITH_STOP * len(texts)
    return 0 if is_prose else 2 * max(map(len, texts))


def abbreviations_in(texts: Sequence[str]) -> frozenset[str]:
    """The words that seem to end a sentence inside these texts at least twice, and seldom occur in any other way."""
    joined = SEPARATOR.join(texts)
    dotted = Counter(word for _, word in starts_after_stops(joined) if word.isalpha())
    counts = Counter(joined.replace(SEPARATOR, " ").split()) if dotted else Counter()
    return frozenset(word for word, count in dotted.items() if count >= max(2, counts[word]))
