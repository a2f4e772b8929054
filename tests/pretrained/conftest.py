import functools
import shutil
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest
from tiny_models import write_model


class FakeHub:
    """Serves the model "acme/tiny" from a folder into a real cache, and notes each request."""

    commit = "ab" * 20

    def __init__(self, folder):
        self.cache, self.served = folder / "cache" / "models--acme--tiny", Path(write_model(folder / "served"))
        self.requests, self.error = [], None

    def model_info(self, name, **_):
        self.requests.append("listing")
        if self.error:
            raise self.error
        if name != "acme/tiny":
            error = OSError("Not Found")
            error.response = SimpleNamespace(status_code=404)
            raise error
        files = [SimpleNamespace(rfilename=path.name, size=5_000_000) for path in self.served.iterdir()]
        return SimpleNamespace(sha=self.commit, siblings=files)

    def download(self, name, file, revision, tqdm_class):
        self.requests.append(file)
        with tqdm_class(total=4) as bar:
            bar.update(1)
        for folder in (snapshot := self.cache / "snapshots" / self.commit, self.cache / "refs"):
            folder.mkdir(parents=True, exist_ok=True)
        if revision is None:
            (self.cache / "refs" / "main").write_text(self.commit)
        return shutil.copy(self.served / file, snapshot)


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """No test here reaches the network or the user's caches."""
    fake = FakeHub(tmp_path)
    replacements = {
        "model_info": fake.model_info,
        "hf_hub_download": fake.download,
        "try_to_load_from_cache": functools.partial(
            huggingface_hub.try_to_load_from_cache, cache_dir=tmp_path / "cache"
        ),
        "cached_assets_path": functools.partial(huggingface_hub.cached_assets_path, assets_dir=tmp_path / "assets"),
    }
    for name, replacement in replacements.items():
        monkeypatch.setattr(huggingface_hub, name, replacement)
    return fake
