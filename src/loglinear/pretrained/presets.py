"""The mixes of sources that `Pretrained` knows by a short name."""

from typing import NamedTuple

from loglinear.features.vectors.word_vectors import MOST_DIMENSIONS


class HubTable(NamedTuple):
    """The embedding table of a Hugging Face model, reduced to `dimensions` principal components."""

    name: str
    revision: str | None = None
    licence: str = ""
    dimensions: int = MOST_DIMENSIONS


class PackagedClusters(NamedTuple):
    """A language's Brown clusters in the package spacy-lookups-data."""

    language: str
    licence: str = "MIT"


_MULTILINGUAL_BERT = HubTable(
    "google-bert/bert-base-multilingual-cased", "3f076fdb1ab68d5b2880cb87a0886f315b8146f8", "Apache-2.0"
)
_MINI_LM = HubTable("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41", "Apache-2.0")

PRESETS: dict[str, list[HubTable | PackagedClusters]] = {
    "en": [PackagedClusters("en"), _MULTILINGUAL_BERT, _MINI_LM],
    "es": [PackagedClusters("es"), _MULTILINGUAL_BERT],
    "zh": [_MULTILINGUAL_BERT],
    "multilingual": [_MULTILINGUAL_BERT],
}
