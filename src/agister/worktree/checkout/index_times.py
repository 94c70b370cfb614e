"""Make git trust the index of a new checkout, so that it need not read every file again.

Git cannot tell whether a file changed in the second in which the index was written, so it reads and
filters such a file at every look. That is slow, and a blob that was committed under other settings
would come out as changed. So the files get an earlier time, and the index is told of it.
The format is that of gitformat-index(5), versions 2 and 3.
"""

import hashlib
import os
import struct
import time
from pathlib import Path

_HEADER = struct.Struct(">4sII")
_STATUS = struct.Struct(">10I")  # ctime, mtime (each with nanoseconds), dev, ino, mode, ..., size
_EXTENDED, _SKIP_WORKTREE = 0x40, 0x40  # in the first byte of the flags, and of the extended ones
_GITLINK = 0o160000
_SECOND, _WORD = 10**9, 0xFFFFFFFF


def backdate(root: Path, index: Path, hashing: str) -> None:
    """Set the time of every file in `index` back, and note how each is on disk now.

    Only call it while every file stands for its blob.
    """
    data, id_size = bytearray(index.read_bytes()), hashlib.new(hashing).digest_size
    _, version, count = _HEADER.unpack_from(data)
    if version not in (2, 3):
        return
    earlier = (time.time_ns() // _SECOND - 2) * _SECOND
    times, start = (earlier, earlier), _HEADER.size
    folder = os.open(root, os.O_RDONLY)
    try:
        for _ in range(count):
            flags = start + _STATUS.size + id_size
            is_extended = data[flags] & _EXTENDED
            first = flags + (4 if is_extended else 2)
            end = data.index(0, first)
            mode = _STATUS.unpack_from(data, start)[6]
            is_left_out = is_extended and data[flags + 2] & _SKIP_WORKTREE
            if mode != _GITLINK and not is_left_out:
                name = bytes(data[first:end])
                os.utime(name, ns=times, dir_fd=folder, follow_symlinks=False)
                _STATUS.pack_into(data, start, *_fields(os.lstat(name, dir_fd=folder), mode))
            start += (end - start + 8) & ~7
    finally:
        os.close(folder)
    data[-id_size:] = hashlib.new(hashing, data[:-id_size]).digest()
    index.write_bytes(data)


def _fields(status: os.stat_result, mode: int) -> tuple[int, ...]:
    return (
        *divmod(status.st_ctime_ns, _SECOND),
        *divmod(status.st_mtime_ns, _SECOND),
        status.st_dev & _WORD,
        status.st_ino & _WORD,
        mode,
        status.st_uid,
        status.st_gid,
        status.st_size & _WORD,
    )
