import random

import pytest

from loglinear import read_sentences
from loglinear.formats import sources

ROME = [(["to", "Rome"], ["O", "B-LOC"])]


def pairs(*args, **options):
    return [(sentence.tokens, sentence.labels) for sentence in read_sentences(*args, **options)]


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize(
    "above",
    [
        "# id = 1\n",
        "# newdoc\n# text = to Rome -DOCSTART- and back\n",
        "#\thttp://example.org/a\t[2009-10-17]\n",
        "# A licence, in words\n#\n# and more of them\n\n",
        "#begin document (a); part 000\n",
        *(mark + end for mark in ("-DOCSTART-", "-docstart- O", "-DOCSTART- -X- -X- O") for end in ("\n", "\n\n")),
        *("-DocStart-\n", "DOCSTART\tO\n\n", "<DOCSTART>\n", "-DOCSTART- (947 CRICKET)\n"),
    ],
)
def test_comments_and_marks_are_no_tokens(saved, above, separator):
    path = saved((above + "to\tO\nRome\tB-LOC\n\n".replace("\t", separator)) * 2)
    assert pairs(path) == ROME * 2
    assert next(read_sentences(path)).line == above.count("\n") + 1


def test_a_comment_may_have_as_many_columns_as_a_token(saved):
    for comment in ("# id = 1", "# id 5a-9\tdomain=en"):
        assert pairs(saved(f"{comment}\nto _ _ O\nRome _ _ B-LOC\n"), columns=[0]) == ROME


@pytest.mark.parametrize("separator", ["\t", " "])
def test_hashes_stay_tokens(saved, separator):
    content = "#fail O\n\n# id = 2\n# SYM\n#tag B-X\na O\n\n# SYM\n".replace(" O", "\0O").replace(" S", "\0S")
    found = pairs(saved(content.replace(" B", "\0B").replace("\0", separator)))
    assert found == [(["#fail"], ["O"]), (["#", "#tag", "a"], ["SYM", "B-X", "O"]), (["#"], ["SYM"])]
    assert pairs(saved("# id = 1\n#\n#tag\na\n"), labelled=False) == [(["#", "#tag", "a"], [])]


@pytest.mark.parametrize("content", [" \tO\na\tX\n\tO\n", "  O\na X\n O\n"])
def test_blank_tokens(saved, content):
    assert pairs(saved(content)) == [([" ", "a", " "], ["O", "X", "O"])]
    assert pairs(saved(content), labelled=False, n_columns=1)[0][0][1] in ("a", ("a", "X"))


def test_a_choice_of_columns(saved):
    path = saved("1\tto\tO\tx\n2\tRome\tB-LOC\ty\n")
    assert pairs(path, columns=[1], label=2) == pairs(path, ignore=[0, -1], label=-2) == ROME
    assert pairs(path, columns=[3, 1], label=2)[0][0] == [("x", "to"), ("y", "Rome")]
    assert pairs(saved("n w t\n1 to O\n2 Rome B-LOC\n"), header=True, columns=["w"], label="t") == ROME


def test_a_key_of_conllu_is_read_and_written_in_place(saved):
    lines = "1\tto\t_\tADP\t_\t_\t2\tcase\t_\tsurname=x\n2\tRome\t_\tX\t_\tNumber=Sing\t0\troot\t_\tA=b|name=B-LOC\n\n"
    path = saved(lines, "a.conllu")
    assert pairs(path, label="name") == pairs(path, label="misc:name") == ROME
    (sentence,) = read_sentences(path, label="name")
    assert sentence.annotated(sentence.labels) == lines
    assert sentence.annotated(["B-X", "O"]) == lines.replace("=x", "=x|name=B-X").replace("|name=B-LOC", "")
    (sentence,) = read_sentences(path, label="Number")
    assert sentence.labels == ["_", "Sing"]
    assert sentence.annotated(["_", "Plur"]) == lines.replace("Sing", "Plur")
    with pytest.raises(ValueError, match=r"no column or key 'nmae'.*MISC, surname, Number, A, name"):
        pairs(path, label="nmae")


def test_parallel_files(saved):
    tokens, labels = saved("to Rome\n\n", "atis/seq.in"), saved("O B-LOC \n", "atis/seq.out")
    assert pairs(tokens) == pairs(labels) == pairs(tokens.parent) == ROME
    for content, message in (("O\n", r"seq.out, line 1: found 1 labels, but .*has 2"), ("O O\n\nO\n", "line 3")):
        saved(content, "atis/seq.out")
        with pytest.raises(ValueError, match=message):
            pairs(tokens)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("# id = 1\n# text = a b\na\tO\nb\n", {}, "line 4: found 1 TAB"),
        ("-DOCSTART-\na O\nb\n", {}, "line 3: found 1 columns"),
        ("a O\n\n#tag\nb O\n", {}, "line 3: found 1 columns"),
        ("a b O\n", {"columns": [5]}, "input column must be 0 to 2"),
        ("a b O\n", {"columns": [2]}, "is the label"),
        ("a O\n", {"ignore": [0]}, "no input column"),
    ],
)
def test_errors_name_the_true_line(saved, content, options, message):
    with pytest.raises(ValueError, match=message):
        pairs(saved(content), **options)


def test_random_corpora_are_read_as_written(saved, monkeypatch):
    draw, words = random.Random(0), ["a", "#", "#tag", "1", "=", '"', "é", " ", "\u3000", "-", "docstart"]
    for _ in range(400):
        monkeypatch.setattr(sources, "_BLOCK_BYTES", draw.choice([3, 4096]))
        separator, width, lines, expected = draw.choice("\t "), draw.randint(1, 3), [], []
        for number in range(draw.randint(1, 4)):
            lines += draw.choice([[], [], ["-DOCSTART-"], ["-DOCSTART- -X- O", ""], ["# id = 1", "# text = a # b"]])
            rows = [[word, *"xy"[: width - 1], draw.choice("OB")] for word in draw.choices(words, k=draw.randint(0, 4))]
            rows.insert(draw.randint(0, len(rows)) if number else 0, ["w", *"xy"[: width - 1], "O"])
            tokens = [tuple(row[:-1]) if width > 1 else row[0] for row in rows]
            expected.append((tokens, [row[-1] for row in rows], len(lines) + 1))
            lines += [*map(separator.join, rows), ""]
        found = read_sentences(saved(draw.choice(["\n", "\r\n"]).join(lines)))
        assert [(each.tokens, each.labels, each.line) for each in found] == expected, lines


@pytest.mark.parametrize(
    "options", [{}, {"ignore": [0]}, {"header": True}, {"labelled": False}, {"labelled": False, "columns": [0]}]
)
def test_any_text_is_read_or_refused_at_a_line(saved, options):
    draw, outcomes = random.Random(1), set()
    for _ in range(400):
        text = "".join(draw.choices(["a", "#", " ", "\t", "\n", "\n", "a O\n", "-DOCSTART-", "# a = "], k=8))
        try:
            for each in read_sentences(saved(text), **options):
                assert each.tokens and each.annotated(["Z"] * len(each.tokens)).count("Z") == len(each.tokens), text
            outcomes.add("read")
        except ValueError as error:
            assert "data.txt, line " in str(error), text
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    "content",
    [
        "1 to O\n2 Rome B-LOC\n",
        "1.00E+00 to O\n2.00E+00 Rome B-LOC\n",
        "word tag\nto O\nRome B-LOC\n",
        "tag word\nO to\nB-LOC Rome\n",
        '"-DOCSTART-" "O"\n\n"to" "O"\n"Rome" "B-LOC"\n',
    ],
)
def test_python_decides_a_layout_as_training_does(saved, content):
    assert pairs(saved(content)) == ROME
    assert pairs(saved(content), labelled=False, n_columns=1) == [(["to", "Rome"], [])]


def test_python_finds_a_label_that_comes_first_and_numbers_with_no_labels(saved):
    assert pairs(saved("O to\nB-LOC Rome\n\nO in\n")) == [*ROME, (["in"], ["O"])]
    for n_columns in (None, 1):
        assert pairs(saved("1 to\n2 Rome\n"), labelled=False, n_columns=n_columns) == [(["to", "Rome"], [])]
    assert pairs(saved("1 to\n2 Rome\n"), labelled=False, n_columns=2)[0][0] == [("1", "to"), ("2", "Rome")]
    assert pairs(saved("1 to O\n2 Rome O\n"), columns=[0, 1])[0][0] == [("1", "to"), ("2", "Rome")]


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize("escape", ['""', '\\"'])
def test_quoted_cells_keep_what_is_inside_them(saved, separator, escape):
    words = ["a", '"', "New York", "\\", '5" x', "#", "1"]
    content = "".join('"{}"{}"O"\n'.format(word.replace('"', escape), separator) for word in words)
    assert pairs(saved(content)) == [(words, ["O"] * len(words))]


def test_quotes_that_are_tokens_stay(saved):
    assert pairs(saved('" " O\n"a" X O\n" " O\n'))[0][0] == [('"', '"'), ('"a"', "X"), ('"', '"')]
