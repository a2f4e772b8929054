"""Span schemes: which labels open, extend and close a span, and which label sequences are well formed."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from loglinear.errors import InputError, Setting

SCHEMES = ("iob2", "iobes", "bmes")

_SPAN_LABEL = re.compile(r"([BIESLUMW])(?:[-_](.+))?", re.DOTALL)
# BILOU and BMES are IOBES under other letters. No scheme constrains the two further roles: W is a span of one
# token, as in BMEWO, and P is a label with no prefix, such as MISC beside B-PER, whose run is a span.
_ROLES = {"M": "I", "L": "E", "U": "S"}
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
        self.continues = self.has_role("BI")[:, None] & self.has_role("IE") & (self.type_of[:, None] == self.type_of)
        self.continues |= np.diag(self.has_role("P"))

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


def _masks(rules: SpanRules, closed: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The result of `scheme_masks`. `closed` says that a span must end on E or S."""
    first_ok = ~rules.has_role("IE")
    last_ok = ~rules.has_role("BI" if closed else "")
    return first_ok, rules.continues | (last_ok[:, None] & first_ok), last_ok


def scheme_masks(scheme: str, labels: Sequence[Hashable]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which labels may come first, which pairs `[previous, label]` may follow, and which may come last.

    >>> scheme_masks("iob2", ["O", "B-PER", "I-PER"])[0].tolist()
    [True, True, False]
    """
    if scheme not in SCHEMES:
        raise InputError("unknown ", Setting("scheme"), f" {scheme!r}; choose from {', '.join(SCHEMES)}")
    rules = SpanRules(labels)
    closed = scheme != "iob2"
    if not rules.has_spans:
        problem = "they mark no spans"
    elif closed != rules.has_role("ES").any():
        problem = f"{'none' if closed else 'some'} of them mark the end of a span"
    elif not rules.has_role("BS").any():
        problem = "none of them opens a span"
    else:
        return _masks(rules, closed)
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
    if not rules.has_role("BS").any():
        return None
    closed = bool(rules.has_role("ES").any())
    first_ok, _, last_ok = _masks(rules, closed)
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
    # IOB1 uses B only to part two spans of one type.
    after_other_type = first_counts + (pair_counts * (rules.type_of[:, None] != rules.type_of)).sum(axis=0)
    return "iob2" if after_other_type[rules.has_role("B")].any() else None
