import random

import pycrfsuite
import pytest

WORDS = ["the", "Ana", "São", "北京", "a:b", "", "runs", "9:30", "fast", "x" * 23]


def _sequence(draw):
    items, labels = [], []
    for _ in range(draw.randint(1, 7)):
        word = draw.randrange(len(WORDS))
        items.append(
            {
                "word": WORDS[word],
                "short": len(WORDS[word]) < 4,
                "noise": draw.gauss(0.1, 1),
                "letters": list(WORDS[word][:3]),
                "nested": {"kind": {"odd": word % 2, "name": "n" * draw.randrange(14)}},
            }
        )
        labels.append(["O", "Né", "B-X", "I-X"][word % 4 if draw.random() < 0.8 else draw.randrange(4)])
    return items, labels


@pytest.fixture(scope="session")
def data():
    """Sequences of items of every kind, with values of both signs, and their labels."""
    draw = random.Random(0)
    X, y = zip(*(_sequence(draw) for _ in range(60)), strict=True)
    return list(X), list(y)


@pytest.fixture(scope="session")
def train(data, tmp_path_factory):
    """Trains on `data` with either module's Trainer, and gives the trainer and the model's path."""

    def run(module, parameters=None, algorithm="lbfgs", holdout=-1):
        trainer = module.Trainer(algorithm, parameters, verbose=False)
        for number, (items, labels) in enumerate(zip(*data, strict=True)):
            trainer.append(items, labels, number % 4)
        path = tmp_path_factory.mktemp("crfsuite") / "model"
        trainer.train(str(path), holdout)
        return trainer, path

    return run


@pytest.fixture(scope="session")
def crfsuite_file(train):
    return train(pycrfsuite, {"c1": 0.05, "c2": 0.1})[1]


@pytest.fixture(scope="session")
def crfpp_bytes():
    """Labels A and B. `U:y` is spelled by two lines, and `B` is written twice."""
    return (
        b"version: 100\ncost-factor: 1\nmaxid: 14\nxsize: 1\n\n"
        b"A\nB\n\nU:%x[0,0]\nU:%x[-1,0]\nB\nB1:%x[0,0]\nB\n\n"
        b"6 B\n10 B1:y\n4 U:_B-1\n0 U:x\n2 U:y\n\n1\n0\n0\n2\n0.5\n0\n0.25\n0\n0\n-1\n0\n3\n0\n0\n"
    )


def _wapiti_strings(strings):
    return b"".join(b"%d:%b,\n" % (len(each), each) for each in strings)


@pytest.fixture(scope="session")
def wapiti_model():
    """Makes the bytes of a Wapiti model with the labels A and B."""

    def make(patterns, observations, weights):
        return b"#mdl#2#%d\n#rdr#%d/0/0\n%b#qrk#2\n1:A,\n1:B,\n#qrk#%d\n%b%b" % (
            *(len(weights), len(patterns), _wapiti_strings(patterns)),
            *(len(observations), _wapiti_strings(observations)),
            "".join(f"{index}={float(weight).hex()}\n" for index, weight in weights.items()).encode(),
        )

    return make


@pytest.fixture(scope="session")
def wapiti_bytes(wapiti_model):
    patterns = [b"*", b"b:%X[@-1,0]", b'u:%m[-1,0,".?$"]']
    return wapiti_model(patterns, [b"*", b"u:\xa9", b"b:y", b"u:1"], {0: 0.5, 3: 2, 7: 4, 9: 8, 12: 16})
