"""The address of a Python object is taken only in kernels/cpython. An import contract guards the C functions."""

import ast
from pathlib import Path

import loglinear


def test_only_one_folder_takes_the_address_of_an_object():
    root = Path(loglinear.__file__).parent
    folders = {
        path.parent.relative_to(root).as_posix()
        for path in root.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "id"
    }
    assert folders == {"kernels/cpython"}
