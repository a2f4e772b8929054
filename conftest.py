import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The first example of a test may compile, so none has a deadline.
settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=20_000, derandomize=False)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session")
def corpora():
    """The folder of public corpora, which are not ours to ship."""
    folder = Path(os.environ.get("LOGLINEAR_DATA", Path(__file__).parents[1] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set LOGLINEAR_DATA to the folder of corpora")
    return folder


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_configure():
    """Let the processes that tests start import what the tests do."""
    os.environ["PYTHONPATH"] = os.pathsep.join(str(Path(path).resolve()) for path in sys.path)
    os.environ["MPLBACKEND"] = "agg"
