"""Each kind of source as features that are yet to be fitted."""

import gzip
import json
import zlib
from pathlib import Path

import numpy as np

from loglinear.errors import InputError, import_extra
from loglinear.features.base import Features
from loglinear.features.vectors.clusters import Clusters
from loglinear.features.vectors.embeddings import Embeddings
from loglinear.features.vectors.pieces import PieceVectors
from loglinear.features.vectors.word_vectors import MOST_DIMENSIONS, WordVectors, as_bytes, unit_rows
from loglinear.formats.sources import suffix_of
from loglinear.formats.word_clusters import holds_clusters, read_clusters
from loglinear.formats.word_vectors import read_binary_embeddings, read_embeddings
from loglinear.hub import Repository, is_commit
from loglinear.pretrained.cache import prepared, version_of
from loglinear.pretrained.presets import PRESETS, HubTable, PackagedClusters
from loglinear.pretrained.tables import read_table, reduced
from loglinear.progress import announce

_NEIGHBOUR_DIMENSIONS = 32
# Files of vectors list the most frequent words first. With more than these, a model file would pass 50 MB.
_MOST_WORDS = 250_000
PRESETS_HINT = f"; the presets are {', '.join(PRESETS)}"


def table_features(source: HubTable) -> Features:
    """The vectors of a Hugging Face model's pieces. At a commit that has been prepared, this uses no network."""
    for module in ("huggingface_hub", "safetensors", "tokenizers"):
        import_extra(module, "pretrained", f"reading {source.name}")
    repository = None if is_commit(source.revision) else Repository(source.name, source.revision, PRESETS_HINT)

    def prepare() -> Features:
        tokenizer, table = read_table(repository or Repository(source.name, source.revision))
        name = Path(source.name).resolve().name
        return _with_neighbours(PieceVectors(name, tokenizer, as_bytes(reduced(table, source.dimensions))))

    if repository and not repository.commit:
        folder = Path(source.name).resolve()
        files = [path for path in (*folder.glob("*"), *folder.glob("*/*")) if path.is_file()]
        return prepared(f"{folder} {source.dimensions}", version_of(*files), prepare)
    commit = repository.commit if repository else source.revision
    return prepared(f"{source.name} {commit} {source.dimensions}", "", prepare)


def packaged_clusters(source: PackagedClusters) -> Features:
    package = import_extra("spacy_lookups_data", "pretrained", f"the preset {source.language}")
    path = Path(package.__file__).parent / "data" / f"{source.language}_lexeme_cluster.json.gz"

    def prepare() -> Features:
        announce(f"Preparing the Brown clusters of spacy-lookups-data for {source.language}, which happens once")
        try:
            numbers = json.loads(gzip.decompress(path.read_bytes()))
        except (ValueError, EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(f"{path} is damaged; install spacy-lookups-data again") from None
        # A number holds a path with the root in its lowest bit, and 0 means that the word has no cluster.
        depth = max(numbers.values()).bit_length()
        return Clusters.of((word, f"{number:0{depth}b}"[::-1]) for word, number in numbers.items() if number)

    return prepared(str(path), version_of(path), prepare)


def file_features(path: Path) -> Features:
    """The Brown clusters or the word vectors in a file."""

    def prepare() -> Features:
        announce(f"Reading {path}")
        is_binary = suffix_of(path) == ".bin"
        if not is_binary and holds_clusters(path):
            return Clusters.of(read_clusters(path))
        words, vectors = (read_binary_embeddings if is_binary else read_embeddings)(path, limit=_MOST_WORDS)
        if len(words) == _MOST_WORDS:
            announce(f"Using the first {_MOST_WORDS:,} words of {path}")
        spread = vectors.std(axis=0)  # One column of large values would otherwise drown the rest.
        components = reduced(vectors / np.where(spread > 0, spread, 1), MOST_DIMENSIONS)
        embeddings = Embeddings(words, as_bytes(unit_rows(components)))
        embeddings.name = path.name
        return _with_neighbours(embeddings)

    return prepared(str(path.resolve()), version_of(path), prepare)


def _with_neighbours(vectors: WordVectors) -> WordVectors:
    vectors.neighbour_dimensions = min(_NEIGHBOUR_DIMENSIONS, vectors.dimensions)
    return vectors
