"""What a tagger's features show of the tokens that it was trained on."""

import numpy as np

from loglinear.features.base import Features, Names
from loglinear.features.batch import Batch
from loglinear.features.template.template import Template
from loglinear.features.union import parts_of
from loglinear.features.vocabulary import Vocabulary
from loglinear.models.taggers.tagger import Tagger
from loglinear.text.prose import ProseTokenizer
from loglinear.text.tokenizer import Tokenizer

_PROBE = "Qzxjkvwpfhbg"  # longer than any prefix or suffix that is likely to be a feature
_LEAST_SINGLE_CHARACTERS = 0.98


def column_count(features: Features) -> int:
    """How many columns of a token the templates among these features read."""
    templates = [part for part in parts_of(features) if isinstance(part, Template)]
    return 1 + max((column for template in templates for column in template.columns), default=0)


def tokenizer_like(tagger: Tagger) -> Tokenizer:
    """A tokenizer that cuts raw text as the tagger's training data was cut."""
    words = corpus_words(tagger)
    is_mostly_single = sum(len(word) == 1 for word in words) > _LEAST_SINGLE_CHARACTERS * len(words)
    if is_mostly_single or tagger.record.parameters.get("features") == "characters":
        return Tokenizer(r"[\S ]" if " " in words else r"\S")
    return ProseTokenizer.like(words)


def corpus_words(tagger: Tagger) -> set[str]:
    """The words that the tagger has a weight for. There are none if it is hashed, or has no feature of a whole word."""
    if tagger.names.nodes.buckets:
        return set()
    alone, among_others = (_attributes(tagger, tokens) for tokens in ([_PROBE], ["a", _PROBE, "b"]))
    for spelling in (_PROBE, _PROBE.lower()):
        if names := [name for name in alone & among_others if name.endswith(spelling)]:
            prefix = min(names, key=lambda name: (len(name), name)).removesuffix(spelling)
            found = {name[len(prefix) :] for name in _names_that_extend(prefix, tagger.names.nodes)}
            # A feature that folds the case must not be taken for a corpus without capitals.
            return found if spelling == _PROBE else found | {word.capitalize() for word in found}
    return set()


def _names_that_extend(prefix: str, vocabulary: Vocabulary) -> list[str]:
    """A model may have millions of names, so they are compared as bytes, and only those that match are spelled."""
    strings, wanted = vocabulary.strings, prefix.encode()
    ids = np.flatnonzero(np.diff(strings.offsets) > len(wanted))
    for at, byte in enumerate(wanted):
        ids = ids[strings.data[strings.offsets[ids] + at] == byte]
    return vocabulary.names(ids)


def _attributes(tagger: Tagger, tokens: list[str]) -> set[str]:
    """The names of the attributes that the probe has among these tokens."""
    names, at = Names(Vocabulary(growing=True), Vocabulary(growing=True), tagger.states), tokens.index(_PROBE)
    found: list[str] = []
    for part in parts_of(tagger.features):
        if part.kind in ("template", "custom", "symbols"):
            rows = part.encode(Batch.of_sequences([tokens]), names).nodes
            found += names.nodes.names(rows.known().between(at, at + 1).ids) if rows else ()
    return set(found)
