"""Take a program's output in bounded memory."""

import hashlib
from collections.abc import Callable

from agister.common.files import MIB

_NOTHING = bytearray()
MARGIN = 16 * 1024  # longer than a private key
_LONGEST_LINE = 4096  # that a cut takes care to leave whole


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

    def last(self, size: int) -> bytes:
        """Return the stream's last bytes. `size` must be under half of the limit."""
        return bytes(self._head[-size:] + self._tail[-size:])[-size:]

    def narrow(self, limit: int) -> None:
        """Keep less of a stream that is cut anyway."""
        if self.is_cut:
            del self._head[limit // 2 :], self._tail[: -(limit // 2)]

    def text(self, redact: Callable[[str], str] = str, errors: str = "replace") -> str:
        """Decode and redact what was kept. `errors` is as for `bytes.decode`."""
        if not self.is_cut:
            return redact((self._head + self._tail).decode(errors=errors))
        # The gap may have split a secret, which redaction then cannot know. So the text beside the
        # gap is dropped too, and only after redacting, as that cut could split another.
        head, tail = (redact(part.decode(errors=errors)) for part in (self._head, self._tail))
        end = max(len(head) - MARGIN, 0)
        end = head.rfind("\n", max(end - _LONGEST_LINE, 0), end) + 1 or end
        start = tail.find("\n", MARGIN, MARGIN + _LONGEST_LINE) + 1 or MARGIN
        dropped = len((head[end:] + tail[:start]).encode(errors=errors))
        gap = self.size - len(self._head) - len(self._tail) + dropped
        return f"{head[:end]}\n[{gap:,} bytes left out]\n{tail[start:]}"


class Lines:
    """Hands on whole lines. One that outgrows the limit is dropped and counted."""

    def __init__(self, on_line: Callable[[bytes], None], limit: int = 48 * MIB) -> None:
        self.dropped = 0
        self._on_line = on_line
        self._limit = limit
        self._partial: bytearray | None = bytearray()

    def feed(self, chunk: bytes) -> None:
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            if piece and self._partial == _NOTHING and len(piece) <= self._limit:
                self._on_line(piece)  # the whole line came at once
            else:
                self._add(piece)
                self.flush()
        self._add(rest)

    def flush(self) -> None:
        whole, self._partial = self._partial, bytearray()
        if whole:
            self._on_line(bytes(whole))

    def _add(self, piece: bytes) -> None:
        if self._partial is not None:
            self._partial += piece
            if len(self._partial) > self._limit:
                self._partial = None
                self.dropped += 1
