"""Cutting ordinary prose into the tokens of a corpus, whose conventions are read off its vocabulary."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any, Self

import numpy as np

from loglinear.kernels.offsets import offsets_of
from loglinear.text.sentences import ABBREVIATIONS
from loglinear.text.tokenizer import Tokenizer, Tokens

_PLAIN_MARKS = str.maketrans("‘’“”„‐‑", '\'\'"""--')
# What a corpus may have in place of a mark. The first that is in its vocabulary is used.
_SPELLINGS = {
    "(": ("-LRB-",),
    ")": ("-RRB-",),
    "[": ("-LSB-", "-LCB-"),
    "]": ("-RSB-", "-RCB-"),
    "{": ("-LCB-",),
    "}": ("-RCB-",),
    "—": ("--", "-"),
    "–": ("--", "-"),
    "…": ("...",),
    "«": ('"',),
    "»": ('"',),
}
_ENGLISH_CLITICS = ("n't", "'s", "'m", "'d", "'re", "'ve", "'ll")
# A treebank may write these as two words, though they have no apostrophe.
_CONTRACTIONS = "can|not gon|na wan|na got|ta out|ta do|nt does|nt did|nt ca|nt wo|nt is|nt have|nt i|m i|ve that|s"
# A corpus keeps hyphenated words whole if at least this share of its vocabulary has a hyphen between letters.
_LEAST_HYPHENATED = 0.0075
_HYPHENATED = re.compile(r"[^\W\d]-[^\W\d]")
_INITIALS = re.compile(r"(?:[^\W\d]{1,2}\.){2,}")
# Links, e-mail addresses, telephone numbers, and numbers that open with a mark.
_WHOLE = re.compile(
    r"(?:\w{1,20}://|www\.)\S*[\w/]|[\w.+-]{1,64}@[\w.-]*\w|(?:\d{3}-)?\d{3}-\d{4}(?!\w)|^[.+]\d+(?![\w]|[.,:]\d)"
)
# In a chunk whose letters and digits are all spelled w: a word, an ellipsis, a run of some marks, or one mark.
_PIECE = re.compile(r"w+|\.{3,}|[!?]+|([-*=_`'+$])\1*|.", re.DOTALL)
_MOST_PIECES = 12  # in a word of the vocabulary


class ProseTokenizer(Tokenizer):
    """Splits prose as a corpus does: punctuation and clitics stand apart, and abbreviations and numbers stay whole.

    `words` are the corpus's tokens that have punctuation in them, each of which stays whole. `contractions` are
    cut at their bar, as in "can|not".

    >>> ProseTokenizer(["n't", "Corp."])("“Acme Corp. won’t re-sell 1,200 U.S. cars.”")
    ['"', 'Acme', 'Corp.', 'wo', "n't", 're-sell', '1,200', 'U.S.', 'cars', '.', '"']
    """

    def __init__(
        self,
        words: Iterable[str] = (),
        joins_hyphens: bool = True,
        lower_case: bool = False,
        contractions: Iterable[str] = (),
    ) -> None:
        super().__init__()
        self.words, self.joins_hyphens, self.lower_case = frozenset(words), bool(joins_hyphens), bool(lower_case)
        self.contractions = list(contractions)
        self._cuts = {each.replace("|", ""): each.index("|") for each in self.contractions}
        self._folded = {word.lower() for word in self.words}
        short = [word for word in self._folded if word.count("'") == 1 and word.replace("'", "").isalpha()]
        # A final apostrophe marks an elision, as in French "l'", only on a word of a few letters.
        self._elisions = {word for word in short if word[-1] == "'" and len(word) <= 7}
        self._clitics = {word for word in short if word[0] == "'" and len(word) <= 3} | ({"n't"} & self._folded)
        # Where hyphens stand apart, one that follows a prefix such as "anti" does not.
        prefixes = Counter(word.partition("-")[0] for word in self._folded if _HYPHENATED.search(word))
        self._prefixes = {prefix for prefix, count in prefixes.items() if count > 1}
        self._spellings = {
            mark: known[0]
            for mark, others in _SPELLINGS.items()
            if mark not in self.words and (known := [each for each in others if each in self.words])
        }
        self._has_paired_quotes = "``" in self.words and '"' not in self.words

    @classmethod
    def like(cls, vocabulary: Collection[str]) -> Self:
        """The tokenizer that follows a corpus with these words. With none, it follows English newswire."""
        if not vocabulary:
            return cls(_ENGLISH_CLITICS)
        words = [word for word in vocabulary if not word.isalnum() and not any(map(str.isdigit, word))]
        hyphenated = sum(1 for word in words if _HYPHENATED.search(word))
        joins_hyphens = "-" not in words or hyphenated >= _LEAST_HYPHENATED * len(vocabulary)
        contractions = [
            each
            for each in _CONTRACTIONS.split()
            if each.replace("|", "") not in vocabulary and "n't" in vocabulary and each.partition("|")[2] in vocabulary
        ]
        return cls(words, joins_hyphens, all(word == word.lower() for word in vocabulary), contractions)

    @property
    def parameter(self) -> Self:
        return self

    @property
    def abbreviations(self) -> frozenset[str]:
        """The words that the corpus writes with a full stop, less that."""
        return frozenset(word[:-1] for word in self.words if word[-1] == "." and word[:-1].isalpha())

    def cut(self, texts: list[str]) -> Tokens:
        words: list[str] = []
        places: list[int] = []
        lengths, known = [], dict[str, list[tuple[str, int, int]]]()
        for text in texts:
            before, at = len(words), 0
            for chunk in text.split():
                at = text.find(chunk, at)
                if chunk.isalnum() and chunk.lower() not in self._cuts:
                    words.append(chunk)
                    places += at, at + len(chunk)
                else:
                    for word, start, end in known.get(chunk) or known.setdefault(chunk, self._tokens_of(chunk)):
                        words.append(word)
                        places += at + start, at + end
                at += len(chunk)
            lengths.append(len(words) - before)
        words = list(map(str.lower, words)) if self.lower_case else words
        return Tokens(words, offsets_of(lengths), np.array(places, np.int64).reshape(-1, 2))

    def _tokens_of(self, chunk: str) -> list[tuple[str, int, int]]:
        """The tokens of a run of characters without white space, as (word, start, end)."""
        plain, tokens, start = chunk.translate(_PLAIN_MARKS), [], 0
        for end in self._ends(plain):
            word = self._spellings.get(plain[start:end], plain[start:end])
            if word == '"' and self._has_paired_quotes:
                word = "``" if start == 0 < len(chunk) - end or chunk[start] in "“„" else "''"
            tokens.append((word, start, end))
            start = end
        return tokens

    def _ends(self, chunk: str) -> Iterator[int]:
        """The end of each token. A token is a run of pieces, each of which is a word or a repeated mark."""
        kinds = "".join("w" if each.isalnum() or unicodedata.category(each)[0] == "M" else each for each in chunk)
        bounds = [0, *(piece.end() for piece in _PIECE.finditer(kinds))]
        pieces, first = [chunk[a:b] for a, b in itertools.pairwise(bounds)], 0
        while first < len(pieces):
            start, stop = bounds[first], first + 1
            if whole := _WHOLE.match(chunk, start):
                while bounds[stop] < whole.end():
                    stop += 1
            elif kinds[start] == "w":
                while stop + 1 < len(pieces) and kinds[bounds[stop + 1]] == "w" and self._joins(pieces, first, stop):
                    stop += 2
                if pieces[stop : stop + 1] == ["."] and _is_abbreviation(chunk[start : bounds[stop + 1]]):
                    stop += 1
            known = range(min(first + _MOST_PIECES, len(pieces)), stop, -1)
            stop = next((each for each in known if self._is_known(chunk[start : bounds[each]])), stop)
            yield from (start + end for end in self._without_clitics(chunk[start : bounds[stop]]))
            first = stop

    def _is_known(self, word: str) -> bool:
        if word[-1] == ".":  # The letter case tells "Mass." from "mass.".
            return (word.lower() if self.lower_case else word) in self.words
        return word.lower() in self._folded

    def _joins(self, pieces: list[str], first: int, at: int) -> bool:
        """Whether the mark `pieces[at]`, which stands between two words, is inside the token that began at `first`."""
        left, mark, right = pieces[at - 1 : at + 2]
        if left[-1].isdigit() and right[0].isdigit() and mark in (",", ".", ":", "/"):
            return True
        if mark in ("-", "/"):
            return self.joins_hyphens or (at == first + 1 and mark == "-" and left.lower() in self._prefixes)
        if mark == "." and right[0].isupper() and left.islower() and len(left) > 2:
            return False  # The space after a sentence is missing.
        return mark in ("'", ".", "&", "_")

    def _without_clitics(self, word: str) -> list[int]:
        """The ends of a word's parts, once any elided article and any clitic stand apart."""
        if (folded := word.lower()) in self._cuts:
            return [self._cuts[folded], len(word)]
        if "'" not in word or len(folded) != len(word):
            return [len(word)]
        elided = folded.index("'") + 1
        clitic = len(word) - 3 if folded.endswith("n't") else folded.rindex("'")
        if clitic > 0 and folded[clitic:] in self._clitics:
            return [clitic, len(word)]
        if elided < len(word) and folded[:elided] in self._elisions and folded not in self._folded:
            return [elided, len(word)]
        return [len(word)]

    def state(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in ("joins_hyphens", "lower_case", "contractions")}
        return {"words": sorted(self.words), **settings}

    def __repr__(self) -> str:
        return f"ProseTokenizer(<{len(self.words):,} words>, joins_hyphens={self.joins_hyphens})"


def _is_abbreviation(word: str) -> bool:
    """Whether a word that ends in a full stop keeps it, whatever the corpus."""
    is_initial = len(word) == 2 and word.isupper() and word != "I."
    return is_initial or word[:-1] in ABBREVIATIONS or _INITIALS.fullmatch(word) is not None
