"""Static knowledge of words, asked for by name."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loglinear.errors import InputError
from loglinear.features.base import Features
from loglinear.features.batch import Batch
from loglinear.features.union import Union
from loglinear.features.vectors.word_vectors import WordVectors
from loglinear.files import FilePath
from loglinear.formats.sources import suffix_of
from loglinear.pretrained.presets import PRESETS, HubTable
from loglinear.pretrained.sources import PRESETS_HINT, file_features, packaged_clusters, table_features

# A name with one of these endings is a mistyped path, and is not sent to the Hub.
_FILE_SUFFIXES = ".txt", ".vec", ".bin", ".tsv", ".paths"


@dataclass(repr=False)
class Pretrained(Features):
    """Word vectors and Brown clusters that were learnt from much more text than yours.

    They go beside the default features unless you list others. Only training fetches anything: the saved model holds
    all that it needs. A classifier's document gets the mean vector of its words, and no clusters.

    Parameters
    ----------
    name : str or path
        A preset ("en", "es", "zh" or "multilingual"); a Hugging Face model with an embedding table and a tokenizer, or
        a folder that holds one; a file of word2vec or GloVe vectors, which is binary if its name ends in .bin; or a
        file of Brown clusters. All but the files need the extra `loglinear[pretrained]`.
    revision : str, optional
        The branch, tag or commit of a Hugging Face model. The default is its main branch.

    Examples
    --------
    >>> import loglinear as ll
    >>> ll.CRF(ll.Pretrained("en"))
    CRF(features=Pretrained('en'))
    """

    name: FilePath
    revision: str | None = None

    is_supplement = True
    reads_words = True
    rows_to_fit = WordVectors.rows_to_fit

    def check(self) -> None:
        """Fetch and prepare the sources now, so that any error comes before the long work of training."""
        self._parts()

    def fitted(self, batch: Batch, labels: Any = None, weights: Any = None) -> Features:
        parts = [part for part in self._parts() if batch.starts is not None or isinstance(part, WordVectors)]
        if not parts:
            raise InputError(f"{self.name} holds Brown clusters, which need a tagger; a classifier needs word vectors")
        tables = [part for part in parts if isinstance(part, WordVectors)]
        for table in tables:  # They say much the same, so together they get the length that one would have alone.
            table.share = len(tables) ** -0.5
        return Union(parts).fitted(batch, labels, weights)

    def _parts(self) -> list[Features]:
        if not isinstance(self.name, str | os.PathLike) or not self.name:
            raise InputError(f"Pretrained takes a name or a path, not {self.name!r:.60}{PRESETS_HINT}")
        path = Path(self.name).expanduser()
        if self.revision is not None and (self.name in PRESETS or path.exists()):
            raise InputError(f"only a Hugging Face model has a revision, and {self.name} is not one")
        if isinstance(self.name, str) and self.name in PRESETS:
            sources = PRESETS[self.name]
            return [table_features(each) if isinstance(each, HubTable) else packaged_clusters(each) for each in sources]
        if path.is_file():
            return [file_features(path)]
        if path.is_dir():
            return [table_features(HubTable(str(path)))]
        if not isinstance(self.name, str) or suffix_of(path) in _FILE_SUFFIXES:
            raise InputError(f"there is no file or folder {self.name}")
        return [table_features(HubTable(self.name, self.revision))]

    def __repr__(self) -> str:
        return f"Pretrained({self.name!r}{f', revision={self.revision!r}' if self.revision else ''})"
