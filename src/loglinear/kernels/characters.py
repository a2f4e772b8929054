"""Text as an array of code points, so that a position in one is a position in the other."""

import functools

import numpy as np

_LAST_SPACE = 0x3000


def code_points(text: str) -> np.ndarray:
    """Read-only."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def text_of(codes: np.ndarray) -> str:
    return str(codes.data, "utf-32-le", "surrogatepass")


def is_space(text: str) -> np.ndarray:
    """`str.isspace` of each character."""
    return _spaces().take(code_points(text), mode="clip")


@functools.cache
def _spaces() -> np.ndarray:
    return np.array([chr(code).isspace() for code in range(_LAST_SPACE + 2)])
