import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import loglinear
from loglinear.kernels.vector import exp, load, store

HELPER = "from loglinear.kernels.jit import jit\n@jit(inline=True)\ndef number():\n    return {}\n"
CALLER = """
from loglinear.helper import number
from loglinear.kernels.jit import jit
@jit
def call():
    return number()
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


@pytest.mark.parametrize(("dtype", "lowest"), [(np.float32, -79), (np.float64, -699)])
def test_the_vector_exponential_is_right_to_the_last_places(dtype, lowest):
    @numba.njit
    def exponentials(x, out):
        for at in range(0, len(x), 8):
            store(out, at, exp(load(x, at)))

    x = np.append(np.linspace(lowest, 0, 7999), -np.inf).astype(dtype)
    exponentials(x, out := np.empty_like(x))
    np.testing.assert_allclose(out, np.exp(x.astype(float)), rtol=3 * np.finfo(dtype).eps)
