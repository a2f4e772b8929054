"""Finding a model's embedding table, and reducing a table to its principal components."""

import json
from pathlib import Path

import numpy as np

from loglinear.errors import InputError
from loglinear.features.vectors.components import principal_axes, sample_rows
from loglinear.features.vectors.word_vectors import unit_rows
from loglinear.hub import Repository
from loglinear.progress import announce
from loglinear.text.piece_tokenizer import PieceTokenizer

# What each family of transformers calls its table, after any prefix.
_MODULES = "word_embeddings embed_tokens wte shared tok_embeddings embed_in token_embedding word_embedding embeddings"
_STATIC_TABLES = "embeddings", "embedding.weight"  # Model2Vec's, and that of Sentence Transformers' static models
_STATIC_FOLDER = "0_StaticEmbedding/"
_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I8": "i1", "I32": "<i4", "I64": "<i8"}
_BLOCK_ROWS = 8192


def read_table(repository: Repository) -> tuple[PieceTokenizer, np.ndarray]:
    """A model's tokenizer, and a vector for each of its pieces."""
    folder = _STATIC_FOLDER if f"{_STATIC_FOLDER}tokenizer.json" in repository else ""
    tokenizer, files = PieceTokenizer.of(repository, folder), repository.weights(folder)
    names = [name for name in _STATIC_TABLES if name in files]
    names += [name for module in _MODULES.split() for name in files if f".{name}".endswith(f".{module}.weight")]
    if not names:
        raise InputError(f"{repository.name} has no table of word embeddings among its weights")
    announce(f"Preparing the vectors of {repository.name}, which happens once")
    name, size = names[0], tokenizer.vocabulary_size()
    repository.tensor_names(files[name])
    with repository.reading(files[name]) as path:
        table = _tensor(path, name)
        # Model2Vec may let pieces share a row. Its "weights" only set the rows' lengths, which `reduced` discards.
        if name in _STATIC_TABLES and "mapping" in files:
            table = table[_tensor(path, "mapping")]
        if table.ndim != 2 or len(table) < size or not table.size:
            problem = f"{name} has the shape {table.shape}, and the tokenizer has {size:,} pieces"
            raise InputError(f"{repository.name} has no usable table: {problem}")
        if not np.isfinite(table[:size].sum(dtype=np.float64)):
            raise ValueError("it holds numbers that are not finite")
    return tokenizer, table[:size]


def _tensor(path: Path, name: str) -> np.ndarray:
    """A tensor of a valid safetensors file, mapped into memory. The format's own library cannot give NumPy bfloat16."""
    with path.open("rb") as stream:
        entry = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))[name]
        start = stream.tell() + entry["data_offsets"][0]
    if entry["dtype"] not in _TYPES:
        raise InputError(f"{path} has no usable table: {name} is of the type {entry['dtype']}")
    tensor = np.asarray(np.memmap(path, _TYPES[entry["dtype"]], "r", start, tuple(entry["shape"])))
    # A bfloat16 is the upper half of a float32.
    return np.left_shift(tensor, 16, dtype=np.uint32).view(np.float32) if entry["dtype"] == "BF16" else tensor


def reduced(table: np.ndarray, dimensions: int) -> np.ndarray:
    """The first principal components of the rows, once these are centred and scaled to length 1."""
    centre = table.mean(axis=0, dtype=np.float64).astype(np.float32)

    def normalised(rows: np.ndarray) -> np.ndarray:
        return unit_rows(np.subtract(rows, centre, dtype=np.float32))

    axes = np.ascontiguousarray(principal_axes(normalised(table[sample_rows(len(table))]))[:, :dimensions])
    return np.vstack([normalised(table[at : at + _BLOCK_ROWS]) @ axes for at in range(0, len(table), _BLOCK_ROWS)])
