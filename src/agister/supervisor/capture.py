"""Take a program's output in bounded memory."""

import hashlib
from collections.abc import Callable

from agister.common.files import MIB


class BoundedLog:
    """Keeps the head and the tail of a stream, with the size and digest of the whole."""

    def __init__(self, limit: int = 8 * MIB) -> None:
        self.size = 0
        self._half = limit // 2 - 100  # leaves room for the line that marks the gap
        self._head = bytearray()
        self._tail = bytearray()
        self._hash = hashlib.sha256()

    def feed(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._hash.update(chunk)
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[: -self._half]

    @property
    def digest(self) -> str:
        return "sha256:" + self._hash.hexdigest()

    @property
    def is_cut(self) -> bool:
        return len(self._head) + len(self._tail) < self.size

    def text(self) -> str:
        head, tail = self._head, self._tail
        if not self.is_cut:
            return (head + tail).decode(errors="replace")
        # Cut at whole lines, or half of a secret would escape redaction.
        head = head[: head.rfind(b"\n", -4096) + 1 or -4096]
        tail = tail[tail.find(b"\n", 0, 4096) + 1 or 4096 :]
        gap = f"\n[{self.size - len(head) - len(tail):,} bytes left out]\n"
        return head.decode(errors="replace") + gap + tail.decode(errors="replace")


class Lines:
    """Hands on whole lines. One that outgrows the limit is dropped and counted."""

    def __init__(self, take: Callable[[bytes], None], limit: int = 48 * MIB) -> None:
        self.dropped = 0
        self._take = take
        self._limit = limit
        self._partial: bytearray | None = bytearray()

    def feed(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            self._add(piece)
            self.flush()
        self._add(rest)

    def flush(self) -> None:
        whole, self._partial = self._partial, bytearray()
        if whole:
            self._take(bytes(whole))

    def _add(self, piece: bytes) -> None:
        if self._partial is not None:
            self._partial += piece
            if len(self._partial) > self._limit:
                self._partial = None
                self.dropped += 1
