import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import loglinear as ll
from loglinear.features.template.cell_functions import cell_function

STEPS = [(name, None) for name in ("lower", "ascii-lower", "nfkc", "pattern", "shape", "class")]
STEPS += [("prefix", "2"), ("suffix", "3"), ("test", "d"), ("test", "-"), ("test", "é"), ("test", ".")]
CELLS = st.text("aadZ09-. \n\0", max_size=9) | st.text("aÉé\ud800") | st.integers() | st.text("ab").map(np.str_)


def slow(cell, steps):
    for step in steps:
        cell = cell_function(*step)(cell)
    return cell


def spelled(steps):
    return "".join(
        f'|{name}:"{argument}"' if name == "test" else f"|{name}:{argument}" if argument else f"|{name}"
        for name, argument in steps
    )


@settings(max_examples=200)
@given(st.lists(st.lists(st.sampled_from(STEPS), max_size=3), min_size=1, max_size=4), st.lists(CELLS))
def test_compiled_functions_agree_with_pythons(views, cells):
    template = ll.Template("\n".join(f"U:%x[0,0{spelled(steps)}]" for steps in views))
    expected = [[f"U:{slow(str(cell), steps)}".encode(errors="surrogatepass") for steps in views] for cell in cells]
    for _ in range(2):
        found = template.attributes(cells)
        assert [[name.encode(errors="surrogateescape") for name in own] for own in found] == expected


def test_many_and_long_cells():
    tokens = [(f"W{n}" + "é" * (n % 3 == 0), "x" * (n % 500)) for n in range(5000)]
    found = ll.Template("U:%x[0,0|lower]/%x[0,1]").attributes(tokens)
    assert found == [[f"U:{word.lower()}/{other}"] for word, other in tokens]
