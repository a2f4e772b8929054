import gzip
import os
import sys

import pytest

from loglinear.formats import sources as text
from loglinear.formats.sequences.reader import read_sentences
from loglinear.formats.word_vectors import read_embeddings

CLEAN = "# X A\n\u3000 Y B\n\né Z A\n\n"
TREEBANK = (
    "# text = don't\n1-2\tdon't" + "\t_" * 8 + "\n"
    "1\tdo\tdo\tAUX\tVB\t_\t0\troot\t_\t_\n1.1\tgap" + "\t_" * 8 + "\n"
    "2\tn t\tnot\tPART\tRB\t_\t1\tadvmod\t_\tSpaceAfter=No\n\n"
)


def pairs(*args, **options):
    return [(sentence.tokens, sentence.labels) for sentence in read_sentences(*args, **options)]


@pytest.mark.parametrize("block", [1, 7, 4096])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip("\n"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", " \t"),
        CLEAN.replace(" ", "  ").replace("\n", " \n"),
        CLEAN.replace(" A", "\tA").replace(" B", "\tB"),
        "\n" + CLEAN.replace("\n\n", "\n\n\n"),
    ],
)
def test_columns_as_people_save_them(saved, monkeypatch, content, block):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    path = saved(content)
    assert pairs(path) == [([("#", "X"), ("\u3000", "Y")], ["A", "B"]), ([("é", "Z")], ["A"])]
    lines = path.read_text("utf-8").split("\n")
    assert lines[list(read_sentences(path))[1].line - 1].startswith("é")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16"])
@pytest.mark.parametrize("block", [1, 4096])
def test_joined_files_lose_each_byte_order_mark(saved, monkeypatch, encoding, block):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    content = "\ufeffa A\r\n\r\n".removeprefix("\ufeff" * (encoding == "utf-16")).encode(encoding)
    assert pairs(saved(content * 2), encoding=encoding) == [(["a"], ["A"])] * 2


def test_column_options(saved):
    assert pairs(saved("New York\tLOC\nis\tO\n")) == [(["New York", "is"], ["LOC", "O"])]
    assert pairs(saved("A x\n"), label=0) == [(["x"], ["A"])]
    assert pairs(saved("a ?\nb A|B\nc A\n"), partial=True)[0][1] == [None, {"A", "B"}, "A"]
    assert pairs(saved(gzip.compress("é A".encode("latin-1")), "a.gz"), encoding="latin-1") == [(["é"], ["A"])]


@pytest.mark.parametrize("content", ["a X\nb Y", "a X A\nb Y B"])
def test_gold_column_is_optional_in_prediction(saved, content):
    (sentence,) = read_sentences(saved(content), labelled=False, n_columns=2)
    assert sentence.tokens == [("a", "X"), ("b", "Y")]
    assert sentence.annotated([1, 2], p=["x", "y"]) == content.replace("\n", " 1 x\n") + " 2 y\n\n"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a A\n\n\nb\nc d B\n", {}, "line 4: found 1 columns"),
        ("a\tA\nNew York\n", {}, "line 2: found 1 TAB"),
        ("a\n", {}, "needs a label"),
        ("a A\n", {"label": 2}, "0 to 1"),
        ("a b c\n", {"labelled": False, "n_columns": 1}, "model takes 1"),
        (b"a A\n\xe9 B\n", {}, "data.txt, line 2.*file's encoding"),
        ("a A\n".encode("utf-16-le"), {}, "file's encoding"),
        ("a A\n", {"encoding": "zip"}, "unknown text encoding"),
        ("a A\n" + "a" * 200, {}, "line 2.*limit"),
        ("# c\n1\ta\n", {"format": "conllu"}, "line 2: CoNLL-U needs 10"),
        (TREEBANK, {"format": "conllu", "columns": ["form", "upos"]}, "is the label"),
        ("a/A b\n", {"format": "slashed"}, "found 'b'"),
        ("我/r 爱/v 北京/ns\n", {"format": "segmented"}, "line 1.*slashed-characters"),
        ("\n我 / 爱 / 北京 / 。\n", {"format": "segmented"}, "line 2.*not slashes"),
        ("我/爱/北京/。\n", {"format": "slashed-characters"}, "not slashes"),
        ("Li ran\nAna flew home\n", {"labelled": False}, "line 2.*format='slashed'"),
        ("A\tw=http://x\n", {"format": "crfsuite"}, "colon in a name"),
    ],
)
def test_bad_input_is_named(saved, monkeypatch, content, options, message):
    monkeypatch.setattr(text, "MAX_LINE_LENGTH", 100)
    with pytest.raises(ValueError, match=message):
        pairs(saved(content), **options)


def test_truncated_gzip(saved):
    with pytest.raises(ValueError, match="damaged gzip"):
        pairs(saved(gzip.compress(CLEAN.encode())[:-9], "a.gz"))


def test_a_sentence_arrives_while_the_pipe_is_open(monkeypatch):
    read_end, write_end = os.pipe()
    with os.fdopen(read_end) as source, os.fdopen(write_end, "wb", buffering=0) as sink:
        os.set_blocking(read_end, False)
        monkeypatch.setattr(sys, "stdin", source)
        sentences = read_sentences("-")
        for word in "ab":
            sink.write(f"{word} A\n\n".encode())
            assert next(sentences).tokens == [word]


def test_conllu(saved):
    path = saved(TREEBANK, "a.conllu")
    (sentence,) = read_sentences(path)
    assert (sentence.tokens, sentence.labels) == (["do", "n t"], ["AUX", "PART"])
    assert sentence.annotated(["X", "PART"]) == TREEBANK.replace("AUX", "X")
    assert sentence.annotated(["X", "Y"], p=[1, 2]).endswith("\tSpaceAfter=No|p=2\n\n")
    assert pairs(path, label="xpos", columns=["FORM", "LEMMA"]) == [([("do", "do"), ("n t", "not")], ["VB", "RB"])]


def test_an_underscore_in_conllu_is_no_label_unless_the_field_is_a_list(saved):
    path = saved("1\ta\ta\t_\tA|B\t_\t0\t_\t_\t_\n2\tb\tb\tX\tx\tCase=Nom|Number=Sing\t1\t_\t_\t_\n", "a.conllu")
    with pytest.raises(ValueError, match="line 1: word 1 has no UPOS"):
        pairs(path)
    assert pairs(path, partial=True)[0][1] == [None, "X"]
    assert pairs(path, label="xpos", partial=True)[0][1] == [{"A", "B"}, "x"]
    for partial in (False, True):
        assert pairs(path, label="feats", partial=partial)[0][1] == ["_", "Case=Nom|Number=Sing"]


def test_running_text(saved):
    assert pairs(saved("天安门  在 北京\n\n"), "segmented") == [(list("天安门在北京"), list("BMESBE"))]
    raw, blank = read_sentences(saved("在北京a b\n\n"), "segmented", labelled=False)
    assert raw.annotated(list("SBEBE")) + blank.annotated([]) == "在 北京 a b\n\n"
    path = saved("1/2/m 杯/q\n")
    assert pairs(path, "slashed") == [(["1/2", "杯"], ["m", "q"])]
    assert pairs(path, "slashed-characters") == [(list("1/2杯"), ["B-m", "M-m", "E-m", "S-q"])]
    for name in ("slashed", "slashed-characters"):
        (gold,), (bare,) = read_sentences(path, name), read_sentences(path, name, labelled=False)
        assert bare.annotated(gold.labels) == "1/2/m 杯/q\n"
    assert pairs(saved("1/2杯\n"), "slashed-characters", labelled=False) == [(list("1/2杯"), [])]


def test_bracketed_names_of_the_peoples_daily(saved):
    path = saved("[中央/n  电台/n]nt  [/w  好/a  ]/w\n")
    assert pairs(path, "slashed") == [(["中央", "电台", "[", "好", "]"], ["n", "n", "w", "a", "w"])]
    assert pairs(saved("see [a/b c/d]\n"), "slashed", labelled=False) == [(["see", "[a/b", "c/d]"], [])]


def test_crfsuite_data(saved):
    (sentence,) = read_sentences(saved("@weight:2\nA\\:\ta\\:b:0.5\tc\\\\:2\td\\e\nB\tx\tx\ty \tz \t\n"), "crfsuite")
    assert sentence.tokens == [{"a:b": 0.5, "c\\": 2, "d\\e": 1}, {"x": 2, "y ": 1, "z ": 1}]
    assert (sentence.labels, sentence.weight) == (["A:", "B"], 2)


def test_embeddings(saved):
    for header in ("", "2 2\n"):
        words, matrix = read_embeddings(saved(header + "a 1 2 \n. . 3 4\n"))
        assert (words, matrix.tolist(), matrix.dtype) == (["a", ". ."], [[1, 2], [3, 4]], "float32")
    assert read_embeddings(saved("é\t1  2\n\n b 3 4e0"))[1].tolist() == [[1, 2], [3, 4]]
    with pytest.raises(ValueError, match="line 4: expected a word and 2"):
        read_embeddings(saved("a 1 2\n\nb 1 2\nc 1\nd 1 2\n"))
    for content in ("a 1 2\nb 1\n", "a 1 2\nb 1 2 3\n", "a 1 nan\n", "a 1 2\nb  1\n", "a 1 1e39\n", "3 1\na 1\n", ""):
        with pytest.raises(ValueError, match=r"data\.txt"):
            read_embeddings(saved(content))


@pytest.mark.parametrize(
    ("name", "encoding", "sentences", "tokens"),
    [
        ("conll2000/test.txt.gz", "utf-8", 2012, 47377),
        ("conll2002-es/esp.testb.gz", "latin-1", 1517, 51533),
        ("ud-en-ewt/en_ewt-ud-test.conllu.gz", "utf-8", 2077, 25094),
    ],
)
def test_public_corpora(corpora, name, encoding, sentences, tokens):
    lengths = [len(labels) for _, labels in pairs(corpora / name, encoding=encoding)]
    assert (len(lengths), sum(lengths)) == (sentences, tokens)


@pytest.mark.parametrize("block", [1, 4096])
def test_a_zero_width_no_break_space_can_be_a_token(saved, monkeypatch, block):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    assert pairs(saved("\ufeffa A\n\ufeff B\n")) == [(["a", "\ufeff"], ["A", "B"])]
    assert pairs(saved("\ufeff\na\n\ufeff\n"), labelled=False) == [(["a", "\ufeff"], [])]


def test_segmented_text_may_hold_addresses_and_dates(saved):
    lines = ["见 http://a.com/b/c", "我 爱 北京", "日期 2020/1/2", "好"]
    found = pairs(saved("\n".join(lines)), "segmented")
    assert ["".join(tokens) for tokens, _ in found] == [line.replace(" ", "") for line in lines]
