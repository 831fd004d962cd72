"""Writing a file whole or not at all, and never over another."""

from __future__ import annotations

import os


def _link_when_whole(path: str, content: bytes) -> None:
    folder = os.open(os.path.dirname(path) or ".", os.O_PATH)
    try:
        with open(os.open(".", os.O_TMPFILE | os.O_WRONLY, 0o666, dir_fd=folder), "wb") as draft:
            draft.write(content)
            draft.flush()
            os.link(f"/proc/self/fd/{draft.fileno()}", os.path.basename(path), dst_dir_fd=folder)
    finally:
        os.close(folder)


def write(path: str, content: bytes) -> None:
    try:
        _link_when_whole(path, content)
    except OSError:
        # File systems such as NFS have no unnamed files. Any other cause comes up again.
        file = open(path, "xb")
        try:
            with file:
                file.write(content)
        except BaseException:
            os.remove(path)
            raise
