"""Runs that come as tar or zip archives, unpacked to a private folder while the command runs."""

from __future__ import annotations

import atexit
import functools
import lzma
import os
import shutil
import signal
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import PurePosixPath

import click

# As the library's limits on a gzipped trace, on files and on the disk.
UNPACKED_BYTES, UNPACKED_RATIO = 256 << 20, 250
MOST_MEMBERS = 100_000
SPARED_DISK = 256 << 20

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError)
# By the folder that each was unpacked to.
_archives: dict[str, str] = {}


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
            archive.extract(member, folder, set_attrs=False, filter="data")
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


def _is_tar(path: str) -> bool:
    try:
        with tarfile.open(path) as archive:
            return archive.next() is not None
    except _DAMAGE:
        return False


def _is_zip(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4) == b"PK\x03\x04" and not path.lower().endswith((".xlsx", ".ods"))


def _remove_all() -> None:
    for folder in _archives:
        shutil.rmtree(os.path.dirname(folder), ignore_errors=True)


def _end_by(number: int, _frame: object) -> None:
    _remove_all()
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def _new_folder(path: str) -> str:
    if not _archives:
        atexit.register(_remove_all)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _end_by)
    # As for the library's temporary files, since /tmp is often in memory.
    is_default = not os.environ.get("TMPDIR") and os.access("/var/tmp", os.W_OK)
    home = tempfile.mkdtemp(prefix="rocprof-sqlite-", dir="/var/tmp" if is_default else None)
    folder = os.path.join(os.path.realpath(home), os.path.basename(path))
    _archives[folder] = path
    os.mkdir(folder)
    return folder


@functools.cache
def opened(path: str) -> str:
    """The folder that an archive was unpacked to, or any other path as it is."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return path
    unpack = _unpack_zip if _is_zip(path) else _unpack_tar if _is_tar(path) else None
    if unpack is None:
        return path
    folder = _new_folder(path)
    try:
        unpack(path, folder)
    except _Refusal as refusal:
        raise click.ClickException(f"'{path}': {refusal}") from None
    except _DAMAGE as cause:
        raise click.ClickException(
            f"'{path}' cannot be unpacked: {cause}; copy it again, or unpack it yourself"
        ) from None
    return folder


def as_named(message: str) -> str:
    """A message with each archive in place of its temporary folder."""
    for folder, path in _archives.items():
        message = message.replace(folder, path)
    return message
