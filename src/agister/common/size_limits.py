"""The limits on what a user hands in, and the one reader that keeps to them."""

import errno
import os
import select
import stat
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from agister.common.errors import AgisterError, BadValue
from agister.common.files import MIB

# docs/reference/limits.md states each of these.
MAX_SUBJECT = 64 * 1024  # it must fit in one argument of a command
MAX_DOCUMENT = MIB
MAX_NOTE = MIB
MAX_BRIEF = 4 * MIB  # several go into one input
MAX_INPUT = 16 * MIB
MAX_REQUEST = 64 * MIB
WRITER_SECONDS = 5

_CHUNK = 64 * 1024
_TEXTS, _LISTS = (str, bytes), (list, tuple)


class TooLarge(BadValue):
    def __init__(self, limit: int) -> None:
        size = f"{limit // MIB} MiB" if limit >= MIB else f"{limit // 1024} KiB"
        super().__init__(f"is over the limit of {size}", "make it smaller")


def read_limited(source: Path | IO[bytes], limit: int, seconds: float | None = None) -> bytes:
    """Read a file, device, pipe or stream, and stop as soon as it passes `limit`.

    Raises TooLarge or OSError. A pipe that is named by its path must end within `seconds`.
    """
    if not isinstance(source, Path):
        return _joined([source.read(limit + 1)], limit)  # one read, so one Ctrl-D ends a terminal
    descriptor = os.open(source, os.O_RDONLY | os.O_NONBLOCK)  # or a pipe would wait here
    try:
        if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
            return _joined(_piped(descriptor, seconds), limit)
        os.set_blocking(descriptor, True)
        return _joined(iter(partial(os.read, descriptor, _CHUNK), b""), limit)
    except OSError as error:
        error.filename = str(source)
        raise
    finally:
        os.close(descriptor)


def _joined(chunks: Iterable[bytes], limit: int) -> bytes:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > limit:
            raise TooLarge(limit)
    return bytes(data)


def _piped(descriptor: int, seconds: float | None) -> Iterator[bytes]:
    """Read a named pipe. It gives EOF both before a writer opens it and after; poll tells which."""
    poll, started, has_writer = select.poll(), time.monotonic(), False
    poll.register(descriptor, select.POLLIN)
    while True:
        has_writer |= bool(poll.poll(100))
        waited = time.monotonic() - started
        try:
            if chunk := os.read(descriptor, _CHUNK):
                has_writer = True
                yield chunk
            elif has_writer:
                return
            elif waited > WRITER_SECONDS:
                message = f"nothing opened this pipe for writing within {WRITER_SECONDS} s"
                raise OSError(errno.ETIMEDOUT, message)
        except BlockingIOError:
            has_writer = True
        if seconds is not None and waited > seconds:
            raise OSError(errno.ETIMEDOUT, f"this pipe did not end within {seconds:g} s")


def is_within(text: str, limit: int) -> bool:
    """Whether the text has at most `limit` bytes as UTF-8."""
    if len(text) > limit:
        return False
    return len(text) * 4 <= limit or len(text.encode(errors="replace")) <= limit


def require_within(what: str, text: str, limit: int, field: str | None = None) -> None:
    if not is_within(text, limit):
        raise AgisterError(f"{what} {TooLarge(limit)}", field=field)


def measure(value: Any, max_items: int) -> tuple[int, int]:
    """Count the items of a JSON value at every depth, and the characters of its texts.

    A part that is there twice counts twice, as it would when printed or compared. The count stops
    once it is past `max_items`, so a value that shares or contains itself is measured quickly.
    """
    items, characters = 1, 0
    pending: list[Iterable[Any]] = [[value]]
    while pending and items <= max_items:
        for item in pending.pop():
            if isinstance(item, _TEXTS):
                characters += len(item)
            elif isinstance(item, int):
                characters += item.bit_length() // 3
            elif isinstance(item, _LISTS):
                items += len(item)
                pending.append(item)
            elif isinstance(item, dict):
                items += 2 * len(item)
                pending += (item.keys(), item.values())
    return items, characters
