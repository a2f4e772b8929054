"""Writing a file so that a failure never damages the one that was there."""

import errno
import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once the block has ended without error.

    A read-only file is refused. Any other keeps its owner, group and permissions.
    """
    target = Path(path).resolve()
    if Path(path).exists() and not Path(path).is_file():
        # A rename would replace a pipe or a device such as /dev/null, not write to it.
        with Path(path).open("wb") as stream:
            yield stream
        return
    if _is_read_only(target):
        raise PermissionError(errno.EACCES, "The file is read-only", os.fspath(path))
    draft = target.with_name(f".loglinear-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as stream:
            in_place = target.exists() and not _prepare_to_replace(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if in_place:
            _overwrite(target, draft)
        else:
            draft.replace(target)
            _sync_folder(target.parent)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def _is_read_only(path: Path) -> bool:
    """The superuser may write any file, but a file that grants nobody that right was meant to be kept."""
    return path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222)


def _prepare_to_replace(target: Path, draft: Path) -> bool:
    """Give `draft` the owner and permissions of `target`. Returns whether it can then be renamed over it."""
    old, new = target.stat(), draft.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except OSError:  # Only the superuser can give a file away.
            draft.chmod(stat.S_IRUSR | stat.S_IWUSR)
            return False
    shutil.copymode(target, draft)
    # Whoever holds the file open, as with a `NamedTemporaryFile`, would keep the old contents after a rename.
    # An empty file may be held by another process, and has nothing to lose.
    return old.st_size > 0 and not _is_open_for_writing(old)


def _is_open_for_writing(file: os.stat_result) -> bool:
    """Whether this process holds the file open for writing. Windows does not say."""
    with suppress(ImportError, OSError):
        import fcntl

        for descriptor in [int(entry.name) for entry in Path("/dev/fd").iterdir()]:
            with suppress(OSError):  # It has been closed since it was listed.
                writes = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR)
                if writes and os.path.samestat(os.fstat(descriptor), file):
                    return True
    return False


def _overwrite(target: Path, draft: Path) -> None:
    """Copy `draft` into `target`. The file grows first, so that a full disk leaves the old contents whole."""
    old_size = target.stat().st_size

    def copy_from(start: int) -> None:
        with draft.open("rb") as source, target.open("r+b") as stream:
            stream.seek(source.seek(start))
            shutil.copyfileobj(source, stream)
            stream.truncate()
            stream.flush()
            os.fsync(stream.fileno())

    try:
        copy_from(old_size)
    except BaseException:
        os.truncate(target, old_size)
        raise
    if old_size:
        copy_from(0)


def _sync_folder(folder: Path) -> None:
    """Make a rename last through a power cut. Windows and some file systems cannot sync a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def check_output(path: FilePath, inputs: Iterable[FilePath | None] = ()) -> None:
    """Fail now, rather than after the work, if `path` cannot be written or is one of the `inputs`."""
    target = Path(path)
    for given in (Path(each) for each in inputs if each and each != "-"):
        if target.resolve() == given.resolve() or (target.exists() and given.exists() and target.samefile(given)):
            raise ValueError(f"{path} is also an input; write to another file")
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise ValueError(f"{path} is a folder; name a file")
    if _is_read_only(target):
        raise ValueError(f"cannot write {path}: it is read-only")
    if target.is_file() or not target.exists():
        try:
            tempfile.TemporaryFile(dir=target.resolve().parent).close()
        except OSError as error:
            raise ValueError(f"cannot write {path}: {error.strerror}") from None
