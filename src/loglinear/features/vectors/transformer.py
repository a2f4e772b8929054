"""Running a frozen transformer over sequences of pieces. PyTorch is imported only when one is opened."""

import hashlib
import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from loglinear.errors import InputError, first_line, import_extra
from loglinear.hub import Repository
from loglinear.progress import Progress
from loglinear.text.piece_tokenizer import PieceTokenizer

_LONGEST_WINDOW = 512  # Attention costs the square of the length.
_CPU_BATCH_PIECES, _GPU_BATCH_PIECES = 1024, 16_384
# These entries of a configuration can name code to fetch, or weights in a format that runs code.
_UNSAFE_ENTRIES = "auto_map", "implementation", "transformers_weights", "kernel_config", "custom_pipelines"
# PyTorch spreads one call over all cores, so calls take turns.
_ONE_AT_A_TIME = threading.Lock()


class Passage(NamedTuple):
    """Pieces that are read together. Piece i counts towards the row `rows[i]` of the result, or none if that is -1."""

    pieces: np.ndarray
    rows: np.ndarray


class Transformer:
    """A Hugging Face model's files, fetched and checked, and the network made from them.

    `revision` is the commit, or for a local folder a digest of its files.
    """

    def __init__(self, name: str, revision: str | None, device: str | None) -> None:
        for module in ("transformers", "torch"):
            import_extra(module, "transformers", f"the encoder {name}")
        repository = Repository(name, revision)
        self.name = name if repository.commit else str(Path(name).resolve())
        self._device, self._networks = device, dict[int, Any]()
        with repository.reading("config.json") as path:
            self._folder, self._settings = (
                path.parent.resolve(),
                json.loads(path.read_bytes(), object_hook=_safe_entries),
            )
            self.depth = self._configuration().num_hidden_layers
        if "adapter_config.json" in repository:
            raise InputError(f"{name} holds an adapter; merge it into its base model")
        self.tokenizer = PieceTokenizer.of(repository)
        files = sorted(set(repository.weights().values()))
        for file in files:
            repository.tensor_names(file)
        self.revision = repository.commit or self._digest(repository, files)
        if revision and not repository.commit and revision != self.revision:
            raise InputError(f"the files in {name} are not those of revision {revision}; has the encoder changed?")

    def _digest(self, repository: Repository, weights: list[str]) -> str:
        digest = hashlib.sha256()
        for file in ("config.json", "tokenizer.json", "vocab.txt", *weights):
            if file in repository:
                with repository.path(file).open("rb") as stream:
                    digest.update(hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()[:16]

    def _configuration(self) -> Any:
        import transformers

        if (kind := self._settings.get("model_type")) not in transformers.CONFIG_MAPPING:
            raise InputError(
                f"transformers has no model of the type {kind!r}, and the code of {self.name} is never run"
            )
        if self._settings.get("quantization_config"):
            raise InputError(f"{self.name} is quantised; use the model that it was made from")
        with _without_reports():
            configuration = transformers.AutoConfig.for_model(**self._settings)
        if not hasattr(configuration, "num_hidden_layers") or not hasattr(configuration, "vocab_size"):
            raise InputError(f"{self.name} is not a transformer of text")
        return configuration

    def network(self, depth: int) -> Any:
        """The first `depth` layers, ready to run."""
        with _ONE_AT_A_TIME:
            if depth not in self._networks:
                self._networks[depth] = self._loaded(depth)
            return self._networks[depth]

    def _loaded(self, depth: int) -> Any:
        import torch
        import transformers

        configuration = self._configuration()
        configuration.num_hidden_layers, configuration.use_cache = depth, False
        if self.tokenizer.vocabulary_size() > configuration.vocab_size:
            raise InputError(f"the tokenizer of {self.name} has more pieces than its table")
        safely = {"trust_remote_code": False, "use_safetensors": True, "local_files_only": True}
        try:
            with _without_reports(), torch.random.fork_rng(devices=[]):
                network, report = transformers.AutoModel.from_pretrained(
                    self._folder, config=configuration, dtype=torch.float32, output_loading_info=True, **safely
                )
            network = network.get_encoder() if configuration.is_encoder_decoder else network
            network = network.eval().to(self._device or ("cuda" if torch.cuda.is_available() else "cpu"))
        except (OSError, ValueError, RuntimeError, AssertionError) as error:
            raise InputError(f"cannot load the encoder {self.name}: {first_line(error)}") from error
        # A missing weight would be drawn at random, differently each time.
        if missing := sorted(key for key in report["missing_keys"] if not key.startswith(("pooler.", "decoder."))):
            raise InputError(f"the weights of {self.name} lack {missing[0]}")
        return network

    def mean_states(self, passages: list[Passage], size: int, layers: Sequence[int], report: str | None) -> np.ndarray:
        """[row, layer × unit] in float16: for each of `size` rows, the mean states of its pieces, or else zeros.

        Progress is shown under the description `report`, if there is one.
        """
        import torch

        network = self.network(max(layers))
        # RoBERTa and its kin keep two positions for themselves.
        positions = getattr(network.config, "max_position_embeddings", 0)
        longest = min(positions - 2, _LONGEST_WINDOW) if positions > 0 else _LONGEST_WINDOW
        marks = self.tokenizer.marks()
        windows = [window for passage in passages for window in _windows(passage, longest, *marks)]
        rows = np.concatenate([np.empty(0, np.int64), *(window.rows for window in windows)])
        shares = 1 / np.maximum(np.bincount(rows[rows >= 0], minlength=size), 1, dtype=np.float32)
        means = np.zeros((size, len(layers) * network.config.hidden_size), np.float32)
        budget = _CPU_BATCH_PIECES if network.device.type == "cpu" else _GPU_BATCH_PIECES
        progress = Progress(report, len(rows)) if report else None
        for group in _groups_by_length(windows, budget):
            pieces, rows, present = _padded(group, getattr(network.config, "pad_token_id", None) or 0)
            with _ONE_AT_A_TIME, torch.inference_mode():
                ids, mask = (torch.from_numpy(each).to(network.device) for each in (pieces, present))
                states = network(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states
                used = torch.from_numpy(rows >= 0).to(network.device)
                states = torch.cat([states[layer][used] for layer in layers], dim=1).cpu()
                rows = rows[rows >= 0]
                states *= torch.from_numpy(shares[rows, None])
                torch.from_numpy(means).index_add_(0, torch.from_numpy(rows), states)
            if progress:
                progress.advance(int(present.sum()))
        if np.isnan(means).any():
            raise InputError(f"the encoder {self.name} gives numbers that are not finite; are its weights damaged?")
        largest = np.finfo(np.float16).max
        return np.clip(means, -largest, largest, out=means).astype(np.float16)


def _safe_entries(entries: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if not (key.startswith("_") or key.endswith(_UNSAFE_ENTRIES))}


@contextmanager
def _without_reports() -> Iterator[None]:
    """Silence transformers, which would list the weights of every layer that is left out."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda make, arguments, options: make(*arguments, **options | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


def _windows(passage: Passage, longest: int, before: list[int], after: list[int]) -> Iterator[Passage]:
    """Overlapping stretches of at most `longest` pieces, between the marks `before` and `after`.

    Each piece counts in one window, where it has an eighth of the window or more as context on either side.
    """
    length, width = len(passage.pieces), max(longest - len(before) - len(after), 1)
    margin, done = width // 8, 0
    while done < length:
        first = max(min(done - margin, length - width), 0)
        stop = min(first + width, length)
        counted = stop if stop == length else stop - margin
        pieces = np.array([*before, *passage.pieces[first:stop].tolist(), *after], np.int64)
        rows = np.full(len(pieces), -1)
        rows[len(before) + done - first : len(before) + counted - first] = passage.rows[done:counted]
        yield Passage(pieces, rows)
        done = counted


def _groups_by_length(windows: list[Passage], budget: int) -> Iterator[list[Passage]]:
    """Windows of similar length, the longest first, about `budget` pieces at a time."""
    windows, done = sorted(windows, key=lambda window: -len(window.pieces)), 0
    while done < len(windows):
        count = max(budget // len(windows[done].pieces), 1)
        yield windows[done : done + count]
        done += count


def _padded(group: list[Passage], padding: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[window, position]: the pieces, their rows, and 1 where there is a piece."""
    lengths = np.array([len(window.pieces) for window in group])
    present = np.arange(lengths.max()) < lengths[:, None]
    pieces, rows = np.full(present.shape, padding, np.int64), np.full(present.shape, -1, np.int64)
    pieces[present], rows[present] = (np.concatenate(each) for each in zip(*group, strict=True))
    return pieces, rows, present.astype(np.int64)
