"""The code in the README, the docs and the examples runs, and every public name has a docstring."""

import inspect
import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer

import loglinear as ll
from loglinear import crfsuite
from loglinear.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_and_its_links_lead_somewhere(page):
    text, names = page.read_text(), {}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        exec(compile(block, page.name, "exec"), names)
    for link in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", text):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_commands_use_options_that_exist(page):
    commands = typer.main.get_command(app).commands
    for line in re.findall(r"^(?:.*\| )?loglinear (\w.*)", page.read_text().replace("\\\n", ""), re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        known = {flag for each in commands[name].params for flag in each.opts + each.secondary_opts}
        assert {word for word in words if re.match("--?[a-z]", word)} <= known | {"--help"}, line


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
def test_an_example_prints_what_it_says(script, capsys):
    promised = runpy.run_path(str(script), run_name="__main__")["__doc__"].partition("It prints:\n")[2]
    assert promised.strip()
    assert capsys.readouterr().out.split() == promised.split()


def public_names():
    """Our modules, classes and functions that a user can reach, by name."""
    found = {f"{module.__name__}.{name}": getattr(module, name) for module in (ll, crfsuite) for name in module.__all__}
    for module in (ll.plots, crfsuite.metrics, crfsuite.utils):
        functions = inspect.getmembers(module, inspect.isfunction)
        own = {name: each for name, each in functions if name[0] != "_" and each.__module__ == module.__name__}
        found |= {module.__name__: module} | {f"{module.__name__}.{name}": each for name, each in own.items()}
    return {name: each for name, each in found.items() if each not in (crfsuite.CRFSUITE_VERSION, ValueError)}


@pytest.mark.parametrize("name", PUBLIC := public_names())
def test_a_public_name_and_its_methods_have_docstrings(name):
    assert PUBLIC[name].__doc__
    for owner in getattr(PUBLIC[name], "__mro__", ()):
        for member, value in vars(owner).items() if owner.__module__.startswith("loglinear") else ():
            if member[0] != "_" and (inspect.isfunction(value) or isinstance(value, property | classmethod)):
                assert inspect.getdoc(getattr(PUBLIC[name], member)), member
