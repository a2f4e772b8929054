"""The scripts whose words are not separated by spaces, and how each reader of text treats them.

The readers differ in which characters they count. Saved models depend on that, so each has a column of its own.
"""

import re
import unicodedata
from typing import NamedTuple


class _Script(NamedTuple):
    name: str  # The tokenizer makes a token of each letter whose Unicode name starts with this word.
    blocks: tuple[tuple[int, int], ...] = ()  # `Text` makes a word of each letter in these ranges of code points.
    letter_class: str = "a"  # The template function `class` gives this for a letter that has no case.


_SCRIPTS = (
    _Script("CJK", ((0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF)), "h"),
    _Script("IDEOGRAPHIC", ((0x3005, 0x303F),)),
    _Script("HIRAGANA", ((0x3040, 0x309F),), "i"),
    _Script("KATAKANA", ((0x30A0, 0x30FF), (0x31F0, 0x31FF)), "k"),
    _Script("THAI", ((0x0E00, 0x0E7F),)),
    _Script("LAO", ((0x0E80, 0x0EFF),)),
    _Script("MYANMAR", ((0x1000, 0x109F),)),
    _Script("KHMER", ((0x1780, 0x17FF),)),
    _Script("HANGUL"),  # Korean has spaces, but it attaches particles to names.
    *map(_Script, ("KANA", "BOPOMOFO", "YI", "TIBETAN", "TAI", "NEW TAI", "JAVANESE", "BALINESE")),
)
_NAMES = re.compile(rf"(HALFWIDTH |VERTICAL )?({'|'.join(script.name for script in _SCRIPTS)})\b")
_BLOCKS = [block for script in _SCRIPTS for block in script.blocks]
_CLASSES = {script.name: script.letter_class for script in _SCRIPTS}


def is_own_token(letter: str) -> bool:
    return _NAMES.match(unicodedata.name(letter, "")) is not None


def is_own_word(code_point: int) -> bool:
    return any(low <= code_point <= high for low, high in _BLOCKS)


def letter_class(letter: str) -> str:
    return _CLASSES.get(unicodedata.name(letter, "").partition(" ")[0], "a")
