"""The Unix socket at which a CLI's hook puts a question: one line in, one answer out.

Nothing that arrives here is an answer. An agent that connects can only ask, and hear the reply.
"""

import asyncio
import itertools
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from agister.common.files import MIB

_MAX_LINE = 64 * MIB
_MAX_ADDRESS = 100  # bytes; macOS takes 104 and Linux 108


def bound_socket(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        if len(os.fsencode(path)) <= _MAX_ADDRESS:
            listener.bind(str(path))
        else:
            with TemporaryDirectory(dir="/tmp") as short:  # TMPDIR may be as long
                Path(short, "to").symlink_to(path.parent)
                listener.bind(f"{short}/to/{path.name}")
    except OSError:
        listener.close()
        raise
    return listener


class RelayServer:
    def __init__(
        self, on_line: Callable[[str, bytes], None], on_hang_up: Callable[[str], None]
    ) -> None:
        self._on_line = on_line
        self._on_hang_up = on_hang_up
        self._numbers = itertools.count(1)
        self._writers: dict[str, asyncio.StreamWriter] = {}

    @asynccontextmanager
    async def listening(self, path: Path) -> AsyncIterator[None]:
        server = await asyncio.start_unix_server(
            self._serve, sock=bound_socket(path), limit=_MAX_LINE
        )
        try:
            yield
        finally:
            server.close()
            for writer in self._writers.values():
                writer.transport.abort()
            while self._writers:
                await asyncio.sleep(0)

    def answer(self, connection: str, data: bytes) -> None:
        if writer := self._writers.get(connection):
            writer.write(data)
            writer.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = f"relay-{next(self._numbers)}"
        self._writers[connection] = writer
        try:
            with suppress(OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
                self._on_line(connection, await reader.readuntil(b"\n"))
                await reader.read(1)
        finally:
            del self._writers[connection]
            writer.close()
            self._on_hang_up(connection)
