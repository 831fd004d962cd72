"""Runs that come as tar or zip archives, unpacked to a private folder until the program ends."""

from __future__ import annotations

import atexit
import os
import shutil
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath

# As the library's limits on a gzipped trace, on files and on the disk.
UNPACKED_BYTES, UNPACKED_RATIO = 256 << 20, 250
MOST_MEMBERS = 100_000
SPARED_DISK = 256 << 20

# The path of each and the process that unpacked it, by its folder.
_archives: dict[str, tuple[str, int]] = {}
# The folders, by the file and its version.
_folders: dict[tuple[int, ...], str] = {}
before_unpacking: list[Callable[[], None]] = []


class _Refusal(Exception):
    pass


class _Allowance:
    """What an archive may still unpack. Both formats give no more than a member declares."""

    def __init__(self, path: str, folder: str) -> None:
        self.bytes = max(UNPACKED_BYTES, UNPACKED_RATIO * os.path.getsize(path))
        self.disk = shutil.disk_usage(folder).free - SPARED_DISK
        self.members = MOST_MEMBERS

    def take(self, name: str, size: int) -> None:
        self.bytes, self.disk, self.members = self.bytes - size, self.disk - size, self.members - 1
        if ".." in PurePosixPath(name).parts:
            raise _Refusal(f"its member {name!r} would lie outside its folder; pack the run again")
        if self.bytes < 0:
            raise _Refusal(
                f"it unpacks to more than {UNPACKED_RATIO} times its size, which no run does; if "
                "it is one, unpack it yourself"
            )
        if self.members < 0:
            raise _Refusal(
                f"it has more than {MOST_MEMBERS} members; unpack the part that you need"
            )
        if self.disk < 0:
            raise _Refusal("there is no room to unpack it; set TMPDIR to a folder that has some")


def _unpack_tar(path: str, folder: str) -> None:
    if not hasattr(tarfile, "data_filter"):
        raise _Refusal("this Python cannot unpack it safely; use tar -xf, and open the folder")
    allowance = _Allowance(path, folder)
    with tarfile.open(path) as archive:
        for member in archive:
            allowance.take(member.name, member.size)
            # A link that the filter allows only repeats another member.
            if not tarfile.data_filter(member, folder).isfile():
                continue
            archive.extract(member, folder, filter="data")
        # Python takes a header that is cut off or damaged for the end, where zeros should be.
        assert archive.fileobj
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError(f"expected a member or the end at byte {archive.offset}")
        # A checksum comes last.
        while archive.fileobj.read(1 << 20):
            allowance.take("", 1 << 20)


def _unpack_zip(path: str, folder: str) -> None:
    allowance = _Allowance(path, folder)
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            allowance.take(member.filename, member.file_size)
        try:
            archive.extractall(folder)
        except RuntimeError:
            raise _Refusal("it is encrypted, or packed by an unusual method; unzip it") from None
        # A report shows when a run was saved.
        for member in archive.infolist():
            saved = time.mktime((*member.date_time, 0, 0, -1))
            with suppress(OSError):
                os.utime(os.path.join(folder, member.filename.lstrip("/")), (saved, saved))


def _is_tar(path: str) -> bool:
    try:
        with tarfile.open(path) as archive:
            return archive.next() is not None
    except Exception:
        return False


def _is_zip(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4) == b"PK\x03\x04" and not path.lower().endswith((".xlsx", ".ods"))


def remove_all() -> None:
    # A forked child ends before its parent is done with them.
    for folder, (_, process) in _archives.items():
        if process == os.getpid():
            shutil.rmtree(os.path.dirname(folder), ignore_errors=True)


atexit.register(remove_all)


def _new_folder(path: str) -> str:
    for prepare in before_unpacking:
        prepare()
    # As for the library's temporary files, since /tmp is often in memory.
    is_default = not os.environ.get("TMPDIR") and os.access("/var/tmp", os.W_OK)
    home = tempfile.mkdtemp(prefix="rocprof-sqlite-", dir="/var/tmp" if is_default else None)
    folder = os.path.join(os.path.realpath(home), os.path.basename(path))
    _archives[folder] = path, os.getpid()
    os.mkdir(folder)
    return folder


def opened(path: str) -> str:
    """The folder that an archive was unpacked to, or any other path as it is."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return path
    status = os.stat(path)
    version = status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns
    if version in _folders:
        return _folders[version]
    unpack = _unpack_zip if _is_zip(path) else _unpack_tar if _is_tar(path) else None
    if unpack is None:
        return path
    folder = _new_folder(path)
    try:
        unpack(path, folder)
    except _Refusal as refusal:
        raise ValueError(f"'{path}': {refusal}") from None
    # Each of the decompressors, which a Python may lack, has errors of its own.
    except Exception as cause:
        raise ValueError(
            f"'{path}' cannot be unpacked: {cause}; copy it again, or unpack it yourself"
        ) from None
    return _folders.setdefault(version, folder)


def as_named(message: str) -> str:
    """A message with each archive in place of its temporary folder."""
    for folder, (path, _) in _archives.items():
        message = message.replace(folder, path)
    return message
