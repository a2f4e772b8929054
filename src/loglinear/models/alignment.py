"""From spans of characters to labels of tokens. A span is never dropped, nor moved except off white space."""

import bisect
from collections.abc import Iterable, Sequence
from typing import Any

from loglinear.kernels.offsets import split
from loglinear.text.batches import text_batches
from loglinear.text.spans import CharacterSpan, each_record, span_name, spans_for, tidy_spans
from loglinear.text.tokenizer import Tokenizer


def labelled_tokens(
    texts: Iterable[str], spans: Iterable[Any], tokenizer: Any = None, where: Sequence[str] | None = None
) -> tuple[list[list[str]], list[list[str]]]:
    """Cut each text into tokens, and turn its spans into their IOB2 labels. Errors call the texts by `where`.

    >>> labelled_tokens(["to New York"], [[(3, 11, "CITY")]])
    ([['to', 'New', 'York']], [['O', 'B-CITY', 'I-CITY']])
    """
    tokenizer = Tokenizer.of(tokenizer)
    listed: list[str] = []
    X, places = [], []
    for batch, _ in text_batches(texts):
        tokens = tokenizer.cut(batch)
        listed += batch
        X += tokens.sequences()
        places += split(tokens.places, tokens.starts)
    given = spans_for(listed, spans)

    def labels(number: int) -> list[str]:
        return _labels(listed[number], tidy_spans(listed[number], given[number]), *places[number].T.tolist())

    return X, each_record(labels, len(listed), where)


def _labels(text: str, spans: list[CharacterSpan], starts: list[int], ends: list[int]) -> list[str]:
    labels = ["O"] * len(starts)
    for span in spans:
        start, end, label = span
        # The tokens that the span touches.
        first, stop = bisect.bisect_right(ends, start), bisect.bisect_left(starts, end)
        if first == stop or starts[first] != start or ends[stop - 1] != end:
            cut = [t for t in range(first, stop) if starts[t] < start or ends[t] > end]
            problem = "has an edge in no token"
            if cut:
                problem = f"cuts the token {text[starts[cut[0]] : ends[cut[0]]]!r:.40}"
            raise ValueError(f"{span_name(text, span)} {problem}; correct it, or give a tokenizer that cuts there")
        labels[first:stop] = [f"B-{label}", *[f"I-{label}"] * (stop - first - 1)]
    return labels
