import ast
import errno
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import loglinear
from loglinear.kernels import jit

HELPER = "from loglinear.kernels.jit import jit\n@jit(inline=True)\ndef number():\n    return {}\n"
CALLER = """
from loglinear import helper
from loglinear.kernels.jit import jit
@jit
def call():
    return helper.number()
"""


def test_the_cache_notices_a_change_to_a_helper_in_another_file():
    package = Path("loglinear")
    shutil.copytree(
        Path(loglinear.__file__).parent / "kernels", package / "kernels", ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    script = "from loglinear.caller import call; print(call(), len(call.stats.cache_hits))"
    for number, expected in ((1, "1 0"), (1, "1 1"), (22, "22 0")):
        (package / "helper.py").write_text(HELPER.format(number))
        assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == expected


@pytest.fixture
def run_release(monkeypatch, tmp_path):
    """Define a kernel afresh and call it, as a new process would. Gives its answer, and whether it was cached."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    source = tmp_path / "kernel.py"
    source.write_text("def kernel():\n    return RELEASE\n")

    def run(release):
        monkeypatch.setattr(jit, "source_digest", lambda *_: str(release))
        scope = {"RELEASE": release, "__name__": "builtins"}
        exec(compile(source.read_text(), source, "exec"), scope)
        kernel = jit.jit(scope["kernel"])
        return kernel(), bool(kernel.stats.cache_hits)

    return run


def test_a_failed_write_after_an_upgrade_does_not_bring_back_old_code(run_release, monkeypatch):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert run_release(1) == (1, False)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full_disk)
        assert run_release(2) == (2, False)
    assert [run_release(2), run_release(2)] == [(2, False), (2, True)]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-100], lambda data: data[:1000] + b"\xff" * 8 + data[1008:]]
)
def test_a_damaged_cache_is_compiled_again_and_mended(run_release, damage):
    run_release(1)
    for path in Path("cache").rglob("*.nb?"):
        path.write_bytes(damage(path.read_bytes()))
    assert [run_release(1), run_release(1)] == [(1, False), (1, True)]


def test_code_without_bounds_checks_is_not_loaded_when_they_are_asked_for(run_release, monkeypatch):
    run_release(1)
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert run_release(1) == (1, False)


@pytest.mark.parametrize(("name", "cached"), [("_cache_file", False), ("_impl", False), ("_load_overload", True)])
def test_a_numba_that_renames_a_private_attribute_costs_only_time(run_release, monkeypatch, name, cached):
    caching = numba.core.caching
    renamed = {"__name__": caching.__name__}
    exec(Path(caching.__file__).read_text().replace(name, f"{name}_renamed"), renamed)
    monkeypatch.setattr(caching, "FunctionCache", renamed["FunctionCache"])
    assert [run_release(1), run_release(2), run_release(2)] == [(1, False), (2, False), (2, cached)]


def test_the_command_says_in_one_line_that_it_needs_the_compiler():
    command = [sys.executable, "-m", "loglinear", "demo"]
    done = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True, text=True)
    assert done.returncode and done.stderr.count("\n") == 1 and "does not support NUMBA_DISABLE_JIT" in done.stderr


@pytest.mark.parametrize(
    "statement",
    [
        "from loglinear.inner.helper import number",
        "from loglinear.inner import (\n    other,\n    helper as short,\n)",
        "import os, loglinear.inner.helper as short",
        "from . import helper",
        "from ..inner.helper import number",
        "if True:\n    from .helper import number",
    ],
)
def test_every_form_of_import_is_followed(tmp_path, statement):
    (package := tmp_path / "loglinear" / "inner").mkdir(parents=True)
    for name in ("../__init__.py", "__init__.py", "helper.py"):
        (package / name).touch()
    (package / "caller.py").write_text(statement)
    assert "loglinear.inner.helper" in jit.read_module(tmp_path, "loglinear.inner.caller")[1]


def test_no_import_in_the_package_is_missed():
    root = Path(loglinear.__file__).parents[1]
    paths = {
        ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): path
        for path in root.glob("loglinear/**/*.py")
    }
    for module, path in paths.items():
        named, package = set(), ".".join(path.parent.relative_to(root).parts)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                named |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                named |= {origin, *(f"{origin}.{alias.name}" for alias in node.names)}
        assert named & paths.keys() <= jit.read_module(root, module)[1], module
