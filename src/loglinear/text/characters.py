"""Text as an array of code points, in which positions are the same as in the string."""

import functools

import numpy as np

CODE_POINTS = 0x110000
_LAST_SPACE = 0x3000


def code_points(text: str) -> np.ndarray:
    """The code points of the text, as a read-only array."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def text_of(codes: np.ndarray) -> str:
    return str(codes.data, "utf-32-le", "surrogatepass")


def characters(text: str) -> list[str]:
    """Like `list(text)`, but each distinct character is one object, so it is made and hashed only once."""
    codes, (seen, objects) = code_points(text), _characters()
    if not seen.take(codes).all():
        new = np.unique(codes[~seen.take(codes)])
        objects[new] = np.array(list(text_of(new)), object)
        seen[new] = True
    return objects.take(codes).tolist()


@functools.cache
def _characters() -> tuple[np.ndarray, np.ndarray]:
    return np.zeros(CODE_POINTS, bool), np.empty(CODE_POINTS, object)


def is_space(text: str) -> np.ndarray:
    """`str.isspace` of each character."""
    return _spaces().take(code_points(text), mode="clip")


@functools.cache
def _spaces() -> np.ndarray:
    return np.array([chr(code).isspace() for code in range(_LAST_SPACE + 2)])
