"""IOBES states inside a model whose labels are IOB1 or IOB2.

A model is more accurate if it can weigh the last token of a span, and a span of one token, apart from the others. So
each label is split into states by its token's place in the span. A state belongs to one label, and a well-formed path of
labels is exactly one well-formed path of states, so every probability carries over.
"""

from collections.abc import Sequence

import numpy as np

from loglinear.chain.schemes import SpanRules, scheme_masks

RECODED_SCHEMES = ("iob1", "iob2")
_ROLES = {(True, False): "B", (False, False): "I", (False, True): "E", (True, True): "S"}  # by (opens, closes)


class Recoding:
    """The `states` of some `labels`, with the number of each state's label in `label_of_state`.

    IOB1 marks a span that directly follows another of its type, so such a span opens with a state of its own.
    """

    def __init__(self, scheme: str, labels: Sequence[str]) -> None:
        if scheme not in RECODED_SCHEMES or not can_recode(labels):
            raise ValueError("IOBES states need labels that are O, or that start with B or I")
        # Every type gets the label with which its spans normally open, even if the data shows only slips.
        opener = "I" if scheme == "iob1" else "B"
        self.scheme, self.labels = scheme, sorted({*labels, *(opener + each[1:] for each in labels if each != "O")})
        rows = [(number, *state) for number, label in enumerate(self.labels) for state in self._states_of(label)]
        self.label_of_state, self._opens, self._closes, self._adjacent = map(np.array, zip(*rows, strict=True))
        iobes = [
            "O" if self.labels[number] == "O" else _ROLES[opens, closes] + self.labels[number][1:]
            for number, opens, closes, _ in rows
        ]
        self.states = [name + " (adjacent)" * adjacent for name, (*_, adjacent) in zip(iobes, rows, strict=True)]
        self._label_rules = SpanRules(self.labels)
        self.span_rules = self._label_rules.of_states(self.label_of_state, [name[0] for name in iobes])

    def _states_of(self, label: str) -> list[tuple[bool, bool, bool]]:
        """For each state of a label: whether it opens a span, closes it, and follows another span of its type."""
        if label == "O":
            return [(True, True, False)]
        if label[0] == "I":
            return [(opens, closes, False) for opens, closes in _ROLES if self.scheme == "iob1" or not opens]
        can_go_on = "I" + label[1:] in self.labels
        return [(True, closes, self.scheme == "iob1") for closes in (False, True) if closes or can_go_on]

    def masks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which states may come first, which pairs [previous, state] may follow, and which states may come last."""
        rules, (first, pairs, _) = self.span_rules, scheme_masks(self.scheme, self.labels)
        labels, outside = self.label_of_state, rules.type_of < 0
        # Where a span has closed, the next state must open one, and its label must not read as a continuation.
        parts = self._closes[:, None] & self._opens & ~self._label_rules.continues[np.ix_(labels, labels)]
        allowed = pairs[np.ix_(labels, labels)] & (rules.continues | parts)
        return first[labels] & self._opens, allowed, self._closes | outside

    def states_of(self, path: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The state of each token of a path of labels, in which a negative label is unknown.

        An ill-formed path is read as conlleval reads it. A token whose state depends on an unknown label gets -1. The
        second result has a row for each token that gets -1, which says what states it may have.
        """
        rules, known = self._label_rules, path >= 0
        types = np.where(known, rules.type_of[path], -1)
        # Entry t of these is about the step from token t − 1 to token t.
        joined, same_type, unsure = np.zeros((3, len(path) + 1), bool)
        joined[1:-1] = rules.continues[path[:-1], path[1:]] & known[:-1] & known[1:]
        same_type[1:-1], unsure[1:-1] = types[:-1] == types[1:], ~(known[:-1] & known[1:])
        joined[starts] = same_type[starts] = unsure[starts] = False
        opens, closes, is_b = ~joined[:-1], ~joined[1:], rules.has_role("B")[path]
        adjacent = is_b & (same_type | unsure)[:-1] & (self.scheme == "iob1")

        table = np.full((len(rules.types) + 1, 2, 2, 2), -1, np.int32)
        own = self.span_rules.type_of, *(flags.astype(int) for flags in (self._opens, self._closes, self._adjacent))
        table[own] = np.arange(len(self.states))
        states = table[types, opens.astype(int), closes.astype(int), adjacent.astype(int)]
        doubtful = np.flatnonzero(~known | ((types >= 0) & (unsure[1:] | (unsure[:-1] & ~is_b))))
        states[doubtful] = -1
        t = doubtful[:, None]
        by_label = self.label_of_state == path[t]
        by_place = (own[0] == types[t]) & (self._opens == opens[t]) & (self._adjacent == adjacent[t])
        choices = np.where(unsure[t], by_label, by_place) & (unsure[t + 1] | (self._closes == closes[t]))
        return states, choices | ~known[t]


def can_recode(labels: Sequence[object]) -> bool:
    """Whether every label is O, or marks a span with B or I."""
    rules = SpanRules(labels)
    return rules.has_spans and all(is_iob or label == "O" for label, is_iob in zip(labels, rules.has_role("BI"), strict=True))
