"""The files of a Hugging Face model, on the Hub or in a local folder. Callers check for the libraries."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from loglinear.errors import InputError, first_line
from loglinear.progress import Progress, announce

# Every model has one of these small files. Fetching it by a branch's name makes the cache remember the branch's commit.
_DESCRIPTIONS = "config.json", "modules.json"
_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_SECONDS_TO_ANSWER = 10


def is_commit(revision: str | None) -> bool:
    """Whether a revision is a commit's hash, whose files never change."""
    return bool(re.fullmatch("[0-9a-f]{40}", revision or ""))


class Repository:
    """A model's files at one revision. Each is fetched when its path is first asked for.

    `commit` is None for a local folder. `hint` ends the error for a name that does not exist.
    """

    def __init__(self, name: str, revision: str | None = None, hint: str = "") -> None:
        self.name, self.commit, self._hint = name, None, hint
        self._sizes: dict[str, int | None]
        if not is_commit(revision) and Path(name).is_dir():
            self._sizes = _files_in(Path(name))
        else:
            self.commit, self._sizes = self._listing(revision)

    def __contains__(self, file: str) -> bool:
        return file in self._sizes

    def _listing(self, revision: str | None) -> tuple[str, dict[str, int | None]]:
        """The commit and its files. If the Hub cannot be reached, they are those in the cache."""
        import huggingface_hub

        if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", self.name, re.ASCII):
            raise InputError(f"there is no folder or Hugging Face model named {self.name!r}{self._hint}")
        with self._asking_the_hub():
            found = [huggingface_hub.try_to_load_from_cache(self.name, f, revision=revision) for f in _DESCRIPTIONS]
        snapshot = next((Path(path).parent for path in found if isinstance(path, str)), None)
        cached = _files_in(snapshot) if snapshot else {}
        if snapshot and is_commit(revision) and cached.keys() >= {_WEIGHTS, "tokenizer.json"}:
            return snapshot.name, cached
        try:
            with self._asking_the_hub():
                info = huggingface_hub.model_info(
                    self.name, revision=revision, files_metadata=True, timeout=_SECONDS_TO_ANSWER
                )
        except ConnectionError:
            if snapshot and any(file.endswith(".safetensors") for file in cached):
                return snapshot.name, cached
            raise
        sizes = {file.rfilename: file.size for file in info.siblings or ()}
        if not (snapshot and snapshot.name == info.sha):
            for file in [file for file in _DESCRIPTIONS if file in sizes][:1]:
                self._fetch(file, revision, sizes[file])
        return str(info.sha), sizes

    @contextmanager
    def _asking_the_hub(self) -> Iterator[None]:
        """Turn the many errors of the Hub's client into one line each."""
        from huggingface_hub import errors

        try:
            yield
        except errors.RevisionNotFoundError:
            raise InputError(f"the Hugging Face model {self.name} has no such revision") from None
        except errors.GatedRepoError:
            raise InputError(
                f"{self.name} is gated: accept its terms on Hugging Face, and run `hf auth login`"
            ) from None
        except Exception as error:  # The errors of its HTTP library share no narrower base with its own.
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status in (401, 403, 404) or isinstance(error, errors.HFValidationError):
                problem = f"there is no folder or accessible Hugging Face model named {self.name!r}"
                raise InputError(problem + self._hint) from None
            raise ConnectionError(f"cannot fetch {self.name} from Hugging Face: {first_line(error)}") from error

    def _fetch(self, file: str, revision: str | None, size: int | None) -> Path:
        import huggingface_hub
        from huggingface_hub.utils.tqdm import tqdm

        description = f"Fetching {file} of {self.name}"

        class Reporter(tqdm):
            """Reports a download through `Progress`, in place of the client's bar."""

            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **options | {"disable": True})
                self._progress = Progress(description, options.get("total"))

            def update(self, n: float | None = 1) -> None:
                self._progress.advance(n or 0)

        announce(f"{description} from Hugging Face" + (f" ({size / 1e6:,.0f} MB)" if size and size > 1e6 else ""))
        with self._asking_the_hub():
            return Path(huggingface_hub.hf_hub_download(self.name, file, revision=revision, tqdm_class=Reporter))

    def path(self, file: str) -> Path:
        if file not in self:
            raise InputError(f"{self.name} has no file {file}")
        if self.commit is None:
            return Path(self.name, file)
        import huggingface_hub

        cached = huggingface_hub.try_to_load_from_cache(self.name, file, revision=self.commit)
        return Path(cached) if isinstance(cached, str) else self._fetch(file, self.commit, self._sizes[file])

    @contextmanager
    def reading(self, file: str) -> Iterator[Path]:
        """A file's path, for a block in which any failure means that the file is damaged."""
        path = self.path(file)
        try:
            yield path
        except (InputError, ImportError, MemoryError, PermissionError):
            raise
        except Exception as error:  # The Rust libraries raise plain `Exception`.
            remedy = f"; run `hf download {self.name} {file} --revision {self.commit} --force-download`"
            problem = f"{file} of {self.name} is damaged ({first_line(error)})"
            raise InputError(problem, remedy if self.commit else "") from error

    def weights(self, folder: str = "") -> dict[str, str]:
        """The file that holds each tensor. Of a sharded model, only the index is fetched."""
        if folder + _WEIGHTS in self:
            return dict.fromkeys(self.tensor_names(folder + _WEIGHTS), folder + _WEIGHTS)
        if _INDEX not in self:
            raise InputError(f"{self.name} has no {_WEIGHTS}; weights in other formats can run code, so are not read")
        with self.reading(_INDEX) as path:
            files = dict(json.loads(path.read_bytes())["weight_map"])
            if not all(file.endswith(".safetensors") for file in files.values()):
                raise ValueError("it lists a file that is not in the safetensors format")
        return files

    def tensor_names(self, file: str) -> list[str]:
        """The tensors in a safetensors file, whose layout this checks."""
        import safetensors

        with self.reading(file) as path, safetensors.safe_open(path, "numpy") as tensors:
            return list(tensors.keys())


def _files_in(folder: Path) -> dict[str, int | None]:
    return dict.fromkeys(
        path.relative_to(folder).as_posix()
        for pattern in ("*", "*/*")
        for path in folder.glob(pattern)
        if path.is_file()
    )
