"""Digests, decoding, atomic writes and looks at a path."""

import codecs
import os
from pathlib import Path

from agister.common.errors import AgisterError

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
    """A file's text, the same however an editor saved it. Raises ValueError if it is not text."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"is not UTF-8 text (see line {line}); save it as UTF-8") from None
    if "\0" in text:
        raise ValueError("holds NUL bytes, so it is binary or UTF-16 with no BOM; save it as UTF-8")
    return plain_text(text)


def plain_text(text: str) -> str:
    """Without a BOM, and with LF line ends."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, data: bytes, *, mode: int = 0o600, sync: bool = False) -> None:
    """Readers see the old bytes or the new ones, whenever this process dies."""
    partial = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.partial")
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_directory(directory: Path) -> None:
    if not directory.is_dir():
        raise AgisterError(f"{directory} is not a directory; give --dir one that exists")


def stamp_of(path: Path) -> object:
    """Changes when the file does. None if there is none."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
