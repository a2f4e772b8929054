"""Keeping prepared sources in Hugging Face's cache of assets, so that each is read and reduced only once."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from loglinear.features.base import Features
from loglinear.features.registry import features_from_state, features_state
from loglinear.models import file

# Raise this whenever a source would be prepared differently.
_PREPARATION = 1


def prepared(source: str, version: str, prepare: Callable[[], Features]) -> Features:
    """The features that `prepare` makes of a source, from the cache if it holds this version of them, undamaged."""
    try:
        import huggingface_hub

        folder = huggingface_hub.cached_assets_path("loglinear", "pretrained")
    except (ImportError, OSError):  # A local file needs no extra, and a home folder may be read-only.
        return prepare()
    path, stamp = folder / hashlib.sha256(ascii(source).encode()).hexdigest()[:32], [_PREPARATION, source, version]
    with suppress(OSError, ValueError, *file.MALFORMED):
        if (saved := file.parse(path.read_bytes()))["stamp"] == stamp:
            return features_from_state(saved["features"])
    features = prepare()
    with suppress(OSError):
        file.write(path, {"stamp": stamp, "features": features_state(features)})
    return features


def version_of(*paths: Path) -> str:
    """A string that changes when any of these local files does."""
    return repr([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in sorted(paths)])
