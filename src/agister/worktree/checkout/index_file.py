"""Tell an index of git's how its files are on disk, so that git need not read them.

Git has no command for that. Left to itself it would read and filter every file of a new checkout,
and a blob that was committed under other settings would come out as changed.
The format is that of gitformat-index(5), versions 2 and 3.
"""

import hashlib
import os
import stat
import struct
from pathlib import Path

_HEADER = struct.Struct(">4sII")
_STATUS = struct.Struct(">10I")  # ctime, mtime (each with nanoseconds), dev, ino, mode, ..., size
_EXTENDED = 0x4000  # a flag: two more bytes come before the path
_SECOND, _WORD = 10**9, 0xFFFFFFFF


class IndexFile:
    def __init__(self, path: Path, hashing: str) -> None:
        self._path, self._hashing = path, hashing
        self._id_size = hashlib.new(hashing).digest_size
        data = path.read_bytes()
        self._data = bytearray(data)
        self.files: dict[bytes, tuple[int, int]] = {}  # the mode, and where the entry starts
        self.links: list[bytes] = []  # symbolic ones, and those to a submodule's commit
        entry, start = struct.Struct(f">24xI{12 + self._id_size}xH"), _HEADER.size
        for _ in range(_HEADER.unpack_from(data)[2]):
            mode, flags = entry.unpack_from(data, start)
            first = start + entry.size + (2 if flags & _EXTENDED else 0)
            end = data.index(0, first)
            if stat.S_ISREG(mode):
                self.files[data[first:end]] = mode, start
            else:
                self.links.append(data[first:end])
            start += (end - start + 8) & ~7

    def note(self, name: bytes, status: os.stat_result) -> None:
        """Note that the file with this status is the entry's blob."""
        mode, start = self.files[name]
        changed, modified = status.st_ctime_ns, status.st_mtime_ns
        _STATUS.pack_into(
            self._data,
            start,
            changed // _SECOND & _WORD,
            changed % _SECOND,
            modified // _SECOND & _WORD,
            modified % _SECOND,
            status.st_dev & _WORD,
            status.st_ino & _WORD,
            mode,
            status.st_uid,
            status.st_gid,
            status.st_size & _WORD,
        )

    def save(self) -> None:
        body = self._data[: -self._id_size]
        self._path.write_bytes(body + hashlib.new(self._hashing, body).digest())
