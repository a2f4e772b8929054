"""IOBES states inside a model, whatever the scheme of its labels.

A model is more accurate if it can weigh the last token of a span, and a span of one token, apart from the others. So
each label is split into states by its token's place in the span. A state belongs to one label, and a well-formed path
of labels is exactly one well-formed path of states, so every probability carries over.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from loglinear.chain.schemes import SCHEMES, Masks, SpanRules, scheme_masks

_ROLES = {(True, False): "B", (False, False): "I", (False, True): "E", (True, True): "S"}  # by (opens, closes)


class Recoding:
    """The `states` of some `labels`, with the number of each state's label in `label_of_state`.

    IOB1 marks a span that directly follows another of its type, so such a span opens with a state of its own. Labels
    that already mark the ends of spans are their own states.

    >>> Recoding("iob2", ["B-PER", "I-PER", "O"]).states
    ['B-PER', 'S-PER', 'I-PER', 'E-PER', 'O']
    """

    def __init__(self, scheme: str, labels: Sequence[Any]) -> None:
        if not can_recode(scheme, labels):
            raise ValueError(f"IOBES states need labels that follow the scheme {scheme!r}, and O for all else")
        self.scheme, self.labels, self._splits = scheme, list(labels), scheme in ("iob1", "iob2")
        if self._splits:  # Every type gets the label with which its spans open, even if the data shows only slips.
            opener = "I" if scheme == "iob1" else "B"
            self.labels = sorted({*labels, *(opener + label[1:] for label in labels if label != "O")})
        self._label_rules = SpanRules(self.labels)
        rows = [(number, *state) for number in range(len(self.labels)) for state in self._states_of(number)]
        self.label_of_state, self._opens, self._closes, self._adjacent = map(np.array, zip(*rows, strict=True))
        roles = ["O" if self.labels[number] == "O" else _ROLES[opens, closes] for number, opens, closes, _ in rows]
        self.span_rules = self._label_rules.of_states(self.label_of_state, roles)
        self.states = self.labels
        if self._splits:
            self.states = [
                role + self.labels[number][1:] + " (adjacent)" * adjacent
                for role, (number, _, _, adjacent) in zip(roles, rows, strict=True)
            ]

    def _states_of(self, number: int) -> list[tuple[bool, bool, bool]]:
        """For each state of a label: whether it opens a span, closes it, and follows another span of its type."""
        role = self._label_rules.roles[number]
        if role == "O" or not self._splits:
            return [(role in "BSO", role in "ESO", False)]
        if role == "I":
            return [(opens, closes, False) for opens, closes in _ROLES if self.scheme == "iob1" or not opens]
        can_go_on = self._label_rules.continues[number].any()
        return [(True, closes, self.scheme == "iob1") for closes in (False, True) if closes or can_go_on]

    def masks(self) -> Masks:
        """The paths of states that stand for well-formed paths of labels."""
        first, pairs, _ = scheme_masks(self.scheme, self.labels)
        of_pairs = np.ix_(self.label_of_state, self.label_of_state)
        # Where a span has closed, the next state must open one, and its label must not read as a continuation.
        parts = self._closes[:, None] & self._opens & ~self._label_rules.continues[of_pairs]
        allowed = pairs[of_pairs] & (self.span_rules.continues | parts)
        return first[self.label_of_state] & self._opens, allowed, self._closes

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
        opens, closes = ~joined[:-1], ~joined[1:]
        may_continue = unsure[:-1] & rules.continues.any(axis=0).take(path)
        may_go_on = unsure[1:] & rules.continues.any(axis=1).take(path)
        if not self._splits:  # Such a label says for itself whether it joins an unknown neighbour.
            opens, closes = opens & ~may_continue, closes & ~may_go_on
            may_continue = may_go_on = np.zeros(len(path), bool)
        adjacent = rules.has_role("B")[path] & (same_type | unsure)[:-1] & (self.scheme == "iob1")

        table = np.full((len(rules.types) + 1, 2, 2, 2), -1, np.int32)
        own = self.span_rules.type_of, *(flags.astype(int) for flags in (self._opens, self._closes, self._adjacent))
        table[own] = np.arange(len(self.states))
        states = table[types, opens.astype(int), closes.astype(int), adjacent.astype(int)]
        states[~known | may_continue | may_go_on] = -1
        t = np.flatnonzero(states < 0)[:, None]
        by_place = (own[0] == types[t]) & (self._opens == opens[t]) & (self._adjacent == adjacent[t])
        choices = np.where(may_continue[t], self.label_of_state == path[t], by_place)
        choices &= may_go_on[t] | (self._closes == closes[t])
        return states, choices | ~known[t] | ~choices.any(axis=1, keepdims=True)

    def state(self) -> dict[str, Any]:
        return {"scheme": self.scheme, "labels": self.labels}


def can_recode(scheme: str | None, labels: Sequence[Any]) -> bool:
    """Whether every label is O, or plays a role in the scheme that no other label of its type plays."""
    rules = SpanRules(labels)
    fits = rules.has_role("BI" if scheme in ("iob1", "iob2") else "BIES") | [label == "O" for label in labels]
    are_distinct = len(set(zip(rules.type_of.tolist(), rules.roles.tolist(), strict=True))) == len(labels)
    return scheme in SCHEMES and rules.has_spans and bool(fits.all()) and are_distinct


def summed_by_label(by_state: np.ndarray, label_of_state: np.ndarray, axis: int = -1) -> np.ndarray:
    """Add up the entries of each label's states along an axis. A label's states are neighbours."""
    if label_of_state[-1] == len(label_of_state) - 1:
        return np.ascontiguousarray(by_state)
    return np.add.reduceat(by_state, np.flatnonzero(np.diff(label_of_state, prepend=-1)), axis)
