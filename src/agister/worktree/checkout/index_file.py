"""Read the index of a new checkout, and make git trust it.

Git cannot tell whether a file changed in the second in which the index was written, so it reads and
filters such a file at every look. That is slow, and a blob that was committed under other settings
would come out as changed. So those files get an earlier time, and the index is told of it.
The format is that of gitformat-index(5), versions 2 and 3.
"""

import hashlib
import os
import struct
import time
from collections.abc import Collection
from pathlib import Path

_HEADER = struct.Struct(">4sII")
_STATUS = struct.Struct(">10I")  # ctime, mtime (each with nanoseconds), dev, ino, mode, ..., size
_EXTENDED, _SKIP_WORKTREE = 0x4000, 0x40  # in the flags, and in the first byte after them
_GITLINK = 0o160000
_SECOND, _WORD = 10**9, 0xFFFFFFFF


class IndexFile:
    def __init__(self, path: Path, hashing: str) -> None:
        self._path, self._hashing = path, hashing
        self._id_size = hashlib.new(hashing).digest_size
        data = path.read_bytes()
        self._data = bytearray(data)
        # Each file on disk, with its mode in git, its size, its time and where its entry starts.
        self.files: dict[bytes, tuple[int, int, int, int]] = {}
        entry, start = struct.Struct(f">8xI12xI8xI{self._id_size}xH"), _HEADER.size
        for _ in range(_HEADER.unpack_from(data)[2]):
            second, mode, size, flags = entry.unpack_from(data, start)
            first, is_on_disk = start + entry.size, mode != _GITLINK
            if flags & _EXTENDED:
                first, is_on_disk = first + 2, is_on_disk and not data[first] & _SKIP_WORKTREE
            end = data.index(0, first)
            if is_on_disk:
                self.files[data[first:end]] = mode, size, second, start
            start += (end - start + 8) & ~7

    def backdate(self, root: Path, replaced: Collection[bytes]) -> None:
        """Set back the time of the newest files and the `replaced` ones, and write the index.

        Every file under `root` must stand for its blob.
        """
        now = int(time.time() - 0.05)  # a file's time comes from a clock that lags
        earlier, data = (now - 2, now - 2), self._data
        folder = os.open(root, os.O_RDONLY)
        try:
            for name, (mode, _, second, start) in self.files.items():
                if second < now and name not in replaced:
                    continue
                try:
                    os.utime(name, earlier, dir_fd=folder, follow_symlinks=False)
                except FileNotFoundError:  # a file system that ignores case has merged two paths
                    continue
                status = os.lstat(name, dir_fd=folder)
                changed, modified = status.st_ctime_ns, status.st_mtime_ns
                times = changed // _SECOND, changed % _SECOND, modified // _SECOND, 0
                place = status.st_dev & _WORD, status.st_ino & _WORD
                rest = mode, status.st_uid, status.st_gid, status.st_size & _WORD
                _STATUS.pack_into(data, start, *times, *place, *rest)
        finally:
            os.close(folder)
        data[-self._id_size :] = hashlib.new(self._hashing, data[: -self._id_size]).digest()
        self._path.write_bytes(data)
