"""Span schemes: which labels open, extend and close a span, and which label sequences are well formed."""

import copy
import re
from collections.abc import Hashable, Sequence

import numpy as np

from loglinear.errors import InputError, Setting
from loglinear.kernels.offsets import offsets_of, owners

SCHEMES = ("iob1", "iob2", "iobes", "bmes")

Masks = tuple[np.ndarray, np.ndarray, np.ndarray]  # the allowed first labels, pairs [previous, label] and last labels

_SPAN_LABEL = re.compile(r"([BIESLUMW])(?:[-_](.+))?", re.DOTALL)
# BILOU and BMES are IOBES under other letters. No scheme constrains the two further roles: W is a span of one
# token, as in BMEWO, and P is a label with no prefix, such as MISC beside B-PER, whose run is a span.
_ROLES = {"M": "I", "L": "E", "U": "S"}
# The roles that suit a token inside a span, last in it, first in it and alone in it, from the best.
_ROLES_BY_PLACE = "IPEBSW", "EIPBSW", "BPISWE", "SWBPIE"
# The share of spans that may be ill formed in a corpus that still follows a scheme.
_MISTAKE_SHARE = 0.05


def _prefixes_and_types(labels: Sequence[Hashable]) -> list[tuple[str, str | None]]:
    """Split each label; one outside any span, as all of a plain tag set are, gives ("O", None)."""
    matches = [_SPAN_LABEL.fullmatch(label) if isinstance(label, str) else None for label in labels]
    names = set(labels) - {"O"}
    typed = sum(1 for match in matches if match and match[2])
    # Single letters are common in plain tag sets, so they count only as a whole alphabet of span letters.
    letters = names <= set("BIESLUMW") and (
        ("B" in names and bool(names & set("IEL"))) or ("O" in labels and bool(names & set("BI")))
    )
    has_outside = "O" in labels
    iob = has_outside and any(match and match[2] and match[1] in "BI" for match in matches)
    if not (letters or iob or 2 * typed > len(names)):
        return [("O", None)] * len(labels)

    def unprefixed(label: Hashable) -> tuple[str, str | None]:
        # Where there is no O, such a label is likely to be what stands for it.
        return ("P", label) if has_outside and isinstance(label, str) and label != "O" else ("O", None)

    return [(m[1], m[2] or "") if m else unprefixed(label) for label, m in zip(labels, matches, strict=True)]


class SpanRules:
    """How labels join into spans, by conlleval's rules extended to IOBES, BILOU, BMES and BMEWO.

    `type_of[label]` indexes `types`, or is -1 outside spans. `continues[previous, label]` says that the label
    extends the previous one's span; any other label with a type opens a span, even a stray `I-X`.

    >>> rules = SpanRules(["O", "B-PER", "I-PER"])
    >>> [part.tolist() for part in rules.find(np.array([1, 2, 0, 2]), np.array([0, 4]))]
    [[0, 3], [2, 4], [0, 0]]
    """

    def __init__(self, labels: Sequence[Hashable]) -> None:
        parts = _prefixes_and_types(list(labels))
        self.prefixes = {prefix for prefix, _ in parts}
        self.roles = np.array([_ROLES.get(prefix, prefix) for prefix, _ in parts], dtype="U1")
        self.types = sorted({name for _, name in parts if name is not None})
        self.has_spans = bool(self.types)
        ids: dict[str | None, int] = {name: i for i, name in enumerate(self.types)}
        self.type_of = np.array([ids.get(name, -1) for _, name in parts], dtype=np.int32)
        self.continues = self._joins()

    def _joins(self) -> np.ndarray:
        joins = self.has_role("BI")[:, None] & self.has_role("IE") & (self.type_of[:, None] == self.type_of)
        return joins | np.diag(self.has_role("P"))

    def of_states(self, label_of_state: np.ndarray, roles: Sequence[str]) -> "SpanRules":
        """The rules of states that each have the type of a label, but a role of their own."""
        rules = copy.copy(self)
        rules.type_of, rules.roles = self.type_of[label_of_state], np.array(roles, "U1")
        rules.continues = rules._joins()
        return rules

    def has_role(self, roles: str) -> np.ndarray:
        """Which labels play one of the given IOBES letters."""
        return np.isin(self.roles, list(roles))

    def find(self, path: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first token, the token past the last, and the type of each span, in flat positions."""
        path = np.asarray(path, dtype=np.intp)
        joined = np.zeros(len(path) + 1, dtype=bool)
        joined[1:-1] = self.continues[path[:-1], path[1:]]
        joined[starts] = False
        types = self.type_of[path]
        first = np.flatnonzero((types >= 0) & ~joined[:-1])
        return first, np.flatnonzero((types >= 0) & ~joined[1:]) + 1, types[first]

    def path_of(self, spans: np.ndarray, starts: np.ndarray, scheme: str | None) -> np.ndarray:
        """The inverse of `find`, for rows of (first token, stop, type) in order. A label must lie outside spans."""
        first, stop, types = spans.T
        table = np.full((len(self.types), len(_ROLES_BY_PLACE)), -1)
        for place, roles in enumerate(_ROLES_BY_PLACE):
            for role in reversed(roles):
                table[self.type_of[self.roles == role], place] = np.flatnonzero(self.roles == role)
        offsets = offsets_of(stop - first)
        span = owners(offsets)
        tokens = first[span] + np.arange(len(span)) - offsets[span]
        opens = tokens == first[span]
        if scheme == "iob1":
            is_adjacent = (np.roll(stop, 1) == first) & (np.roll(types, 1) == types) & ~np.isin(first, starts)
            opens &= is_adjacent[span]
        path = np.full(starts[-1], np.argmin(self.type_of))
        path[tokens] = table[types[span], 2 * opens + (tokens + 1 == stop[span])]
        return path


def _masks(rules: SpanRules, scheme: str) -> Masks:
    if scheme == "iob1":  # It uses B only to part two spans of one type.
        free = ~rules.has_role("B")
        return free, free | (rules.type_of[:, None] == rules.type_of), np.ones(len(free), bool)
    closed = scheme != "iob2"
    first_ok = ~rules.has_role("IE")
    last_ok = ~rules.has_role("BI" if closed else "")
    return first_ok, rules.continues | (last_ok[:, None] & first_ok), last_ok


def scheme_masks(scheme: str, labels: Sequence[Hashable]) -> Masks:
    """Which labels may come first, which pairs `[previous, label]` may follow, and which may come last.

    >>> scheme_masks("iob2", ["O", "B-PER", "I-PER"])[0].tolist()
    [True, True, False]
    """
    if scheme not in SCHEMES:
        raise InputError("unknown ", Setting("scheme"), f" {scheme!r}; choose from {', '.join(SCHEMES)}")
    rules = SpanRules(labels)
    closed = scheme in ("iobes", "bmes")
    if not rules.has_spans:
        problem = "they mark no spans"
    elif closed != rules.has_role("ES").any():
        problem = f"{'none' if closed else 'some'} of them mark the end of a span"
    elif not rules.has_role("I" if scheme == "iob1" else "BS").any():
        problem = "none of them opens a span"
    else:
        return _masks(rules, scheme)
    shown = ", ".join(map(str, labels[:8])) + (", ..." if len(labels) > 8 else "")
    raise ValueError(f"the labels ({shown}) do not fit the scheme {scheme!r}: {problem}")


def infer_scheme(
    labels: Sequence[Hashable], pair_counts: np.ndarray, first_counts: np.ndarray, last_counts: np.ndarray
) -> str | None:
    """The scheme that the training sequences follow, apart from rare mistakes, or None.

    >>> infer_scheme(["O", "B-X", "I-X"], np.array([[0, 9, 0], [0, 0, 9], [0, 0, 0]]),
    ...              np.array([9, 0, 0]), np.array([0, 0, 9]))
    'iob2'
    """
    rules = SpanRules(labels)
    closed = bool(rules.has_role("ES").any())
    if not closed and rules.has_role("I").any() and _follows_iob1(rules, pair_counts, first_counts):
        return "iob1"
    if not rules.has_role("BS").any():
        return None
    first_ok, _, last_ok = _masks(rules, "iobes" if closed else "iob2")
    # A label that can stand alone can also repeat, so one such label gives every length a path.
    if not (first_ok & last_ok).any():
        return None

    breaks = np.where(rules.continues, 0, pair_counts)
    opened = first_counts + breaks.sum(axis=0)
    broken = opened * ~first_ok + (last_counts + breaks.sum(axis=1)) * ~last_ok
    inside = rules.type_of >= 0
    spans, mistakes = (np.bincount(rules.type_of[inside], counts[inside]) for counts in (opened, broken))
    # Each type is judged by itself too, or a rare type that follows other rules could never be predicted.
    if mistakes.sum() > _MISTAKE_SHARE * spans.sum() or (mistakes > np.maximum(1, 4 * _MISTAKE_SHARE * spans)).any():
        return None
    if closed:
        return "iobes" if rules.prefixes & set("ILUO") and "M" not in rules.prefixes else "bmes"
    return "iob2"


def _follows_iob1(rules: SpanRules, pair_counts: np.ndarray, first_counts: np.ndarray) -> bool:
    """Whether B hardly ever opens a span, except directly after another of its type, and each type has an I."""
    opened = first_counts + (pair_counts * (rules.type_of[:, None] != rules.type_of)).sum(axis=0)
    with_b, with_i = (opened[rules.has_role(role)].sum() for role in "BI")
    can_open = set(rules.type_of[rules.has_role("B")]) <= set(rules.type_of[rules.has_role("I")])
    return bool(can_open and with_i and with_b <= _MISTAKE_SHARE * with_i)
