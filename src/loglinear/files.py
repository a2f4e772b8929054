"""Writing a file so that a failure never damages the one that was there."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once the block has ended without error."""
    target = Path(path).resolve()
    if Path(path).exists() and not Path(path).is_file():
        # A rename would replace a pipe or a device such as /dev/null, not write to it.
        with Path(path).open("wb") as stream:
            yield stream
        return
    draft = target.with_name(f".loglinear-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def check_output(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> None:
    """Fail now, rather than after the work, if `path` cannot be written or is one of the `inputs`."""
    target = Path(path)
    for given in (Path(each) for each in inputs if each and each != "-"):
        if target.resolve() == given.resolve() or (target.exists() and given.exists() and target.samefile(given)):
            raise ValueError(f"{path} is also an input; write to another file")
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise ValueError(f"{path} is a folder; name a file")
    if target.exists() and not os.access(target, os.W_OK):
        raise ValueError(f"cannot write {path}: it is read-only")
    if target.is_file() or not target.exists():
        try:
            tempfile.TemporaryFile(dir=target.resolve().parent).close()
        except OSError as error:
            raise ValueError(f"cannot write {path}: {error.strerror}") from None
