import random
import re
from pathlib import Path

import pytest

import loglinear as ll
from loglinear.formats.word_lists import read_dictionary


def test_a_dictionary_in_jiebas_form(run):
    Path("train.txt").write_text("他 研究 云 计算\n这 是 license 文件\n", "utf-8")
    Path("words.txt").write_text("云计算 5 n\nens\n", "utf-8")
    run("train train.txt --format segmented -o model")
    found = run("predict model --dictionary words.txt", "他研究云计算\n这是license文件\n").out
    assert found == "他 研究 云计算\n这 是 license 文件\n"


def test_the_count_and_the_tag_are_each_optional():
    Path("words.txt").write_text("甲 3 n\r\n乙\t10\n 丙 nz \n\nNew York 2 LOC\n2008\n丁 0 n\n戊 己\n", "utf-8")
    assert read_dictionary("words.txt") == ["甲", "乙", "丙", "New York", "2008", "戊 己"]
    Path("words.txt").write_text("甲 0\n乙\t丙\n", "utf-8")
    with pytest.raises(ValueError, match="line 2: expected a word"):
        read_dictionary("words.txt")


def test_the_longest_entry_that_cuts_no_latin_run_is_kept_whole():
    # With no dictionary, this model makes a word of each character.
    model, draw = (
        ll.CRF("characters").fit([list("abé1云计") * 3, list("甲乙丙")], [["S"] * 18, list("BME")]),
        random.Random(0),
    )
    for _ in range(200):
        text = "".join(draw.choices("abé1云计 ", k=12))
        entries = {text[start : start + draw.randint(2, 5)].split(" ")[0] for start in draw.choices(range(11), k=5)}
        inside = {found.start() for found in re.finditer("(?<=[abé1])[abé1]", text)}
        expected, start = [], 0
        while start < len(text):
            fitting = [each for each in entries if text.startswith(each, start) and start + len(each) not in inside]
            expected.append(max([text[start], *(() if start in inside else fitting)], key=len))
            start += len(expected[-1])
        assert " ".join(model.segment(text, dictionary=entries)).split() == " ".join(expected).split()
