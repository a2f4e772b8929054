"""Finding the span scheme of a tagger's labels, and turning the labels into IOBES states."""

import numpy as np

from loglinear.chain.recoding import Recoding, can_recode
from loglinear.chain.schemes import SpanRules, infer_scheme
from loglinear.errors import InputError, Setting
from loglinear.features.union import parts_of
from loglinear.kernels.offsets import ends
from loglinear.models.base import Model
from loglinear.models.taggers.tagger import Tagger
from loglinear.objectives.shard import Shard
from loglinear.training.encoding import EncodedCorpus

# The work at each token grows as the square of the number of states.
_MOST_STATES = 200


def scheme_of(corpus: EncodedCorpus) -> str | None:
    """The span scheme that the corpus's labels follow."""
    if not SpanRules(corpus.names.labels).has_spans:
        return None
    count = len(corpus.names.labels) + 1  # The first place stands for an unknown label.

    def counts(shard: Shard) -> np.ndarray:
        pairs = np.bincount((shard.previous(-1) + 1) * count + shard.labels + 1, minlength=count * count)
        at_ends = (np.bincount(shard.labels[tokens] + 1, minlength=count) for tokens in ends(shard.bounds()))
        return np.vstack([*at_ends, pairs.reshape(count, count)])[:, 1:]

    totals = corpus.total(counts)
    return infer_scheme(corpus.names.labels, totals[3:], totals[0], totals[1])


def choose_recoding(
    corpus: EncodedCorpus, iobes: bool | str, scheme: str | None, previous: Model | None
) -> Recoding | None:
    """The states that the parameters `iobes` and `scheme` ask for. A warm start keeps those of the `previous` model."""
    if isinstance(previous, Tagger):
        if iobes != "auto" and iobes != bool(previous.recoding):
            raise InputError(Setting("iobes"), " cannot change in a fit that goes on from an earlier model")
        return previous.recoding and Recoding(previous.recoding.scheme, corpus.names.labels)
    scheme = corpus.scheme if scheme == "auto" else scheme
    if not iobes or (iobes == "auto" and not corpus.features.is_ready_made):
        return None
    obstacle = _obstacle(corpus, scheme)
    if obstacle and iobes != "auto":
        raise InputError(Setting("iobes"), f" cannot be used, since {obstacle}")
    if obstacle or scheme is None:
        return None
    recoding = Recoding(scheme, corpus.names.labels)
    return recoding if iobes != "auto" or len(recoding.states) <= _MOST_STATES else None


def _obstacle(corpus: EncodedCorpus, scheme: str | None) -> str | None:
    if not can_recode(scheme, corpus.names.labels):
        return "the labels do not follow a span scheme"
    if any(part.kind == "functions" for part in parts_of(corpus.features)):
        return "feature functions see the labels"
    if corpus.total(lambda shard: len(shard.choices.ids) if shard.choices else 0):
        return "some tokens have a set of labels"
    return None
