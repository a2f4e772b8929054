"""A file that is written again stays the same file to its owner and to whoever holds it open."""

import errno
import os
import stat
import tempfile
from pathlib import Path

import pytest

from loglinear.files import check_output, replacing

resource = pytest.importorskip("resource")
as_superuser = pytest.mark.skipif(os.geteuid() != 0, reason="only the superuser can make a file of another owner")


def write(path, contents):
    with replacing(path) as stream:
        stream.write(contents)


@pytest.fixture
def old():
    (path := Path("model")).write_bytes(b"old")
    return path


def test_a_read_only_file_is_refused(old):
    old.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only: 'model'"):
        write(old, b"new")
    with pytest.raises(ValueError, match="read-only"):
        check_output(old)
    assert old.read_bytes() == b"old" and list(Path().iterdir()) == [old]


@as_superuser
@pytest.mark.parametrize("may_give_away", [True, False])
def test_the_owner_group_and_permissions_stay(old, monkeypatch, may_give_away):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    os.chown(old, 1234, 5678)
    old.chmod(0o660)
    if not may_give_away:
        monkeypatch.setattr(os, "chown", refuse)
    write(old, b"new")
    found = old.stat()
    assert (found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)) == (1234, 5678, 0o660)
    assert old.read_bytes() == b"new" and list(Path().iterdir()) == [old]


def test_an_open_temporary_file_is_filled_each_time():
    with tempfile.NamedTemporaryFile(buffering=0, dir=".") as held:
        for contents in (b"first", b"a longer second", b"third"):
            write(held.name, contents)
            held.seek(0)
            assert held.read() == contents


def test_a_reader_keeps_the_whole_of_the_old_file(old):
    with old.open("rb") as reader:
        write(old, b"new")
        assert (reader.read(), old.read_bytes()) == (b"old", b"new")


def test_a_disk_that_fills_while_an_open_file_grows_leaves_it_whole(old):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        with old.open("ab"), pytest.raises(OSError, match="too large"), replacing(old) as stream:
            stream.write(b"new" * 1000)
            stream.flush()
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert old.read_bytes() == b"old"


def test_the_file_is_synced_before_the_rename_and_the_folder_after(old, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, old.read_bytes())))
    write(old, b"new")
    assert synced == [(old.stat().st_ino, b"old"), (Path().stat().st_ino, b"new")]
