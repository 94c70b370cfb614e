"""Digest, decode and atomically write files."""

import codecs
import os
from pathlib import Path

from agister.common.errors import AgisterError, BadValue, Fix

MIB = 1024 * 1024


def digest(data: bytes | str) -> str:
    import hashlib  # it loads OpenSSL, and `check` takes no digest

    raw = data.encode(errors="replace") if isinstance(data, str) else data
    return "sha256:" + hashlib.sha256(raw).hexdigest()


def hex_of(labelled: str) -> str:
    return labelled.removeprefix("sha256:")


def file_digest(path: Path) -> str:
    import hashlib

    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def decode_text(data: bytes) -> str:
    """Return a file's text, the same however an editor saved it. Raises BadValue."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadValue("is not UTF-8 text", "save it as UTF-8", line) from None
    if "\0" in text:
        raise BadValue("holds NUL bytes, so it is binary or UTF-16 with no BOM", "save it as UTF-8")
    return plain_text(text)


def plain_text(text: str) -> str:
    """Drop a BOM, and make every line end LF."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(
    path: Path, data: bytes, *, mode: int = 0o600, sync: bool = False, replace: bool = True
) -> None:
    """Write a file so that readers see the old bytes or the new, even if this process dies.

    Without `replace`, a file that exists stays, and FileExistsError is raised.
    """
    partial = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        if replace:
            partial.replace(path)
        else:
            path.hardlink_to(partial)
    finally:
        partial.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Make the folder's names survive a loss of power."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def require_directory(directory: Path) -> None:
    if not directory.is_dir():
        fix = Fix("give {option} one that exists", "dir")
        raise AgisterError(f"{directory} is not a directory", fix, field="dir")


def stamp_of(path: Path) -> object:
    """Return a value that changes when the file does, or None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
