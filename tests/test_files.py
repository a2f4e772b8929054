"""A failure never damages the file that was there."""

import random
import subprocess
import sys
import time
from pathlib import Path

import pytest
from reference import toy_words

import loglinear as ll
from loglinear.models import file

WRITER = """
import numpy as np
from loglinear.models import file
state = {"weights": np.arange(2e6)}
file.write("model", state)
print(flush=True)
while True:
    file.write("model", state)
"""


def test_kill_9_while_saving():
    for delay in random.Random(0).sample(range(60), 5):
        with subprocess.Popen([sys.executable, "-c", WRITER], stdout=subprocess.PIPE) as child:
            child.stdout.readline()
            time.sleep(delay / 1000)
            child.kill()
        assert file.parse(Path("model").read_bytes())["weights"][-1] == 2e6 - 1


def test_a_full_disk():
    resource = pytest.importorskip("resource")
    X, y = toy_words()
    crf = ll.CRF(checkpoint="state").fit(X, y)
    crf.save("model")
    before, limits = ({path: path.read_bytes() for path in Path().iterdir()}, resource.getrlimit(resource.RLIMIT_FSIZE))
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        for attempt in (lambda: crf.save("model"), lambda: ll.CRF(spill=".").fit(X, y)):
            with pytest.raises(OSError, match="too large"):
                attempt()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
