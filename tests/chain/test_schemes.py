import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loglinear.chain.schemes import SpanRules, infer_scheme, scheme_masks

IOBES = ["O", *(f"{prefix}-{name}" for name in "XY" for prefix in "BIES")]


def plain_spans(sequences):
    spans, position = [], 0
    for sequence in sequences:
        previous = "O"
        for label in sequence:
            if label[0] in "IE" and previous[0] in "BI" and label[2:] == previous[2:]:
                spans[-1][1] += 1
            elif label != "O":
                spans.append([position, position + 1, label[2:]])
            previous, position = label, position + 1
    return spans


def scheme_of(lines):
    sequences = [line.split() for line in lines]
    labels = sorted({label for sequence in sequences for label in sequence})
    pairs, first, last = np.zeros((len(labels),) * 2), np.zeros(len(labels)), np.zeros(len(labels))
    for sequence in sequences:
        path = [labels.index(label) for label in sequence]
        np.add.at(pairs, (path[:-1], path[1:]), 1)
        first[path[0]] += 1
        last[path[-1]] += 1
    return infer_scheme(labels, pairs, first, last)


@given(st.lists(st.lists(st.sampled_from(IOBES), max_size=6), max_size=4))
def test_spans_match_a_plain_loop(sequences):
    rules = SpanRules(IOBES)
    path = [IOBES.index(label) for sequence in sequences for label in sequence]
    found = zip(*rules.find(path, np.cumsum([0, *map(len, sequences)])), strict=True)
    assert [[first, stop, rules.types[kind]] for first, stop, kind in found] == plain_spans(sequences)


@pytest.mark.parametrize(
    "labels", [["NN", "-LRB-", "S", "B", "E"], [0, 1], ["S", "M", "L"], ["B", "M"], ["O"], [], ["N", "V", "S-V"]]
)
def test_plain_tag_sets_have_no_spans(labels):
    rules = SpanRules(labels)
    assert not rules.has_spans
    assert (rules.type_of == -1).all()


@pytest.mark.parametrize(
    ("lines", "scheme"),
    [
        (["B-X I-X O"], "iob2"),
        (["B I O"], "iob2"),
        (["B-X I-X O"] * 50 + ["O I-X"], "iob2"),
        (["B-X I-X O"] * 500 + ["O I-Y"] * 5, None),
        (["I-X I-X B-X O"], "iob1"),
        (["I-X" + " B-X" * 99], "iob1"),
        (["I-X I-Y O I-X"], "iob1"),
        (["I-X O B-X O"] * 9, None),
        (["I-X E-X O E-X"], None),
        (["B-X I-X E-X O S-X"], "iobes"),
        (["B-X I-X L-X O U-X"], "iobes"),
        (["B M E S"], "bmes"),
        (["B-n E-n S-v"], "bmes"),
        (["B E B M E"], None),
        (["DT NN"], None),
    ],
)
def test_scheme_is_inferred(lines, scheme):
    assert scheme_of(lines) == scheme


def test_masks():
    first, pairs, last = scheme_masks("bmes", list("BMES"))
    assert (first.tolist(), last.tolist()) == ([1, 0, 0, 1], [0, 0, 1, 1])
    assert pairs.tolist() == [[0, 1, 1, 0], [0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 0, 1]]
    _, pairs, last = scheme_masks("iob2", ["O", "B-X", "I-X", "B-Y"])
    assert pairs[:, 2].tolist() == [0, 1, 1, 0]
    assert last.all() and pairs[:, [0, 1, 3]].all()


@pytest.mark.parametrize(
    ("scheme", "labels"), [("bio", IOBES), ("iob2", IOBES), ("iobes", ["B-X", "I-X"]), ("iob2", ["NN"])]
)
def test_unfit_scheme_is_refused(scheme, labels):
    with pytest.raises(ValueError, match=scheme):
        scheme_masks(scheme, labels)
