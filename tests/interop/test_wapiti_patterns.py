import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

import loglinear as ll

CLASSES = {
    "a": string.ascii_letters,
    "d": string.digits,
    "l": string.ascii_lowercase,
    "u": string.ascii_uppercase,
    "p": string.punctuation,
    "s": string.whitespace,
    "w": string.ascii_letters + string.digits,
}


def accepts(atom, byte):
    if atom[0] == "\\" and atom[1].lower() in CLASSES:
        return (chr(byte) in CLASSES[atom[1].lower()]) != atom[1].isupper()
    return atom == "." or ord(atom[-1]) == byte


def attempt(atoms, text, to_end):
    """Whether the atoms match at the start of the text, and the length that Wapiti has counted by then."""
    if not atoms:
        return not (text and to_end), 0
    (atom, repeat), rest = atoms[0], atoms[1:]
    if repeat == "*" and (skipped := attempt(rest, text, to_end))[0]:
        return skipped
    fits = bool(text) and accepts(atom, text[0])
    matches, length = attempt(atoms if repeat == "*" else rest, text[1:], to_end) if fits else (False, 0)
    if repeat == "?" and not matches:
        matches, more = attempt(rest, text, to_end)
        return matches, length + more
    return matches, length + 1


ATOMS = [*"aZ1.+[(|{%]", *(f"\\{each}" for each in 'adlupswADLUPSW*?$^.\\"nb1')]


@given(
    st.booleans(),
    st.lists(st.tuples(st.sampled_from(ATOMS), st.sampled_from(["", "?", "*"])), max_size=4),
    st.booleans(),
    st.lists(st.text('aZ1_é+[*"\\n ', max_size=6), min_size=10, max_size=10),
)
def test_expressions_match_as_in_wapiti(from_start, atoms, to_end, words):
    expression = "^" * from_start + "".join(map("".join, atoms)) + "$" * to_end
    template = ll.Template.from_wapiti(f'u%M[0,0,"{expression}"]\nu%t[0,0,"{expression}"]')
    for word, attributes in zip(words, template.attributes(words), strict=True):
        text = word.encode()
        tails = [text[at:] for at in range(1 if from_start else len(text) + 1)]
        attempts = ((tail, *attempt(atoms, tail, to_end)) for tail in tails)
        found = next((tail[:length] for tail, matches, length in attempts if matches), None)
        match = (found or b"").lower().decode("utf-8", "surrogateescape")
        assert attributes == [f"Uu{match}", "Uufalse" if found is None else "Uutrue"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("%X[ +1,0]", ["Éb", "_x+1"]),
        ("%x[-5,0]", ["_x-#", "_x-4"]),
        ("%x[@1,0]/%x[@-1,0]", ["A/ÉB"] * 2),
        ("%x[@0,0]", ["_x-1"] * 2),
        ("%x[@3,0]%x[@-4,0]", ["_x+1_x-2"] * 2),
        ('%m[-1,0,"\\d"] # comment', ["1", ""]),
    ],
)
def test_commands(command, expected):
    assert ll.Template.from_wapiti(f"U:{command}").attributes(["A", "ÉB"]) == [[f"Uu:{each}"] for each in expected]


def test_a_match_overruns_as_in_wapiti():
    template = ll.Template.from_wapiti('u%m[0,0,"Z?.?n*\\A"]')
    assert template.attributes(['a"Z', '"Zx']) == [['Uua"'], ['Uu"Z']]


def test_many_repeats_do_not_hang():
    template = ll.Template.from_wapiti(f'u%t[0,0,"{"a*" * 30}{"a?" * 30}b"]')
    assert template.attributes(["a" * 200, "a" * 200 + "b"]) == [["Uufalse"], ["Uutrue"]]


def test_a_leading_zero_makes_an_offset_octal():
    assert ll.Template.from_wapiti("u%x[-010,0]").text == "Uu%w[-8,0]"


@pytest.mark.parametrize("line", ["x:%x[0,0]", "u%y[0,0]", "u%t[0,0]", 'u%x[0,0,"a"]', 'u%m[0,0,"a**"]', "u100%"])
def test_bad_patterns_name_their_line(line):
    with pytest.raises(ValueError, match="Wapiti pattern line 3"):
        ll.Template.from_wapiti(f"# comment\n\n{line}")


@pytest.mark.parametrize(
    ("text", "translated"),
    [
        ("U0:%x[0,0]\nB", False),
        ("# u\nU0:%x[0,0]#\nB", False),
        ('U0:%x[0,0|match:"%t[a]"]', False),
        ("U0:%x[ 0,0]\nB", True),
        ("U0:%X[0,0]", True),
        ("\ufeffU0:%x[0,0]\r\n*\r\n", True),
    ],
)
def test_from_file_translates_what_only_wapiti_reads(text, translated, tmp_path):
    (tmp_path / "template").write_bytes(text.encode())
    expected = ll.Template.from_wapiti(text) if translated else ll.Template(text)
    assert ll.Template.from_file(tmp_path / "template") == expected
