"""Packages that were written for python-crfsuite, with ours in its place."""

import importlib.util
import itertools
import sys

import pycrfsuite
import pytest

from loglinear import crfsuite

ADDRESSES = [
    ["123 Main St.", "1600 Pennsylvania Ave NW", "PO Box 17", "Corner of 5th & Élm", "Robie House, 5757 S Woodlawn"],
    ["", "Suite 100", "Apt. #4B,", "Rear"],
    ["Chicago, IL 60637", "Washington DC", "St. Paul Minnesota 55101-1234", ""],
]
NAMES = [
    ["", "Mr", "Dr. and Mrs.", "The"],
    ['George "Gob" Bluth', "Núñez, María J.", "Sitwell Housing", "A & B Plumbing", "O'Neil"],
    ["", "II", "Inc", "PhD", "LLC d/b/a Acme"],
]


def fresh(name, stand_in, monkeypatch):
    """A new copy of a module, which imports `stand_in` as pycrfsuite."""
    spec = importlib.util.find_spec(name)
    module = importlib.util.module_from_spec(spec)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pycrfsuite", stand_in)
        spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize(("name", "parts"), [("usaddress", ADDRESSES), ("probablepeople", NAMES)])
def test_parsers_give_unchanged_output(name, parts, monkeypatch):
    ours, theirs = (fresh(name, module, monkeypatch) for module in (crfsuite, pycrfsuite))
    assert isinstance(ours.TAGGER, crfsuite.Tagger)
    texts = list(map(" ".join, itertools.product(*parts)))
    assert list(map(ours.parse, texts)) == list(map(theirs.parse, texts))


def test_nltk_trains_and_tags(monkeypatch, tmp_path):
    import nltk

    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])  # NLTK keeps models under its data folders.
    sentences = [[("Dogs", "N"), ("eat", "V"), ("meat", "N")], [("University", "N"), ("is", "V"), ("good", "A")]]
    answers = []
    for module in (crfsuite, pycrfsuite):
        tagger = fresh("nltk.tag.crf", module, monkeypatch).CRFTagger()
        tagger.train(sentences, str(tmp_path / module.__name__))
        assert isinstance(tagger._tagger, module.Tagger)
        answers.append(tagger.tag_sents([["Dogs", "is", "good"], ["Cats", "eat", "fish"]]))
    assert answers[0] == answers[1]
    assert answers[0][0] == [("Dogs", "N"), ("is", "V"), ("good", "A")]
