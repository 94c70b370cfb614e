"""Listen for a turn's agent at a Unix socket, and pass its calls to the companion."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from agister.common.files import MIB
from agister.common.threads import in_thread
from agister.engine.recorder import Recorder
from agister.engine.servers.ledger import record_exchange
from agister.engine.steps.companion import Companion, ToolReply
from agister.engine.tool_policy.gate import ToolGate
from agister.engine.tool_policy.relay_server import bound_socket
from agister.runtimes.protocol import TurnRequest

_MAX_MESSAGE = 16 * MIB
_ENDED = ToolReply("The call has ended.", is_error=True)


@asynccontextmanager
async def serving(
    companion: Companion | None, turn: TurnRequest, gate: ToolGate, recorder: Recorder
) -> AsyncIterator[None]:
    """Serve the turn's own server during this block. Calls that outlast it are cancelled."""
    server = next((each for each in turn.servers if each.socket), None)
    if companion is None or server is None or server.socket is None:
        yield
        return
    listener = _Listener(companion, server.name, turn.step, gate, recorder)
    async with listener.listening(server.socket):
        yield


class _Listener:
    def __init__(
        self, companion: Companion, name: str, step: str, gate: ToolGate, recorder: Recorder
    ) -> None:
        self._companion = companion
        self._name = name
        self._step = step
        self._gate = gate
        self._recorder = recorder
        self._writers: set[asyncio.StreamWriter] = set()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_closed = False

    @asynccontextmanager
    async def listening(self, path: Path) -> AsyncIterator[None]:
        socket = bound_socket(path)
        server = await asyncio.start_unix_server(self._accept, sock=socket, limit=_MAX_MESSAGE)
        try:
            yield
        finally:
            self._is_closed = True
            server.close()
            for writer in self._writers:
                writer.transport.abort()
            while self._tasks:
                await asyncio.wait(self._tasks)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._is_closed:
            writer.transport.abort()
            return
        self._writers.add(writer)
        self._keep(asyncio.ensure_future(self._gate.guarded(self._serve(reader, writer))))

    def _keep(self, task: asyncio.Task[Any]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            # The SDK takes a second to import, in which other calls must go on.
            session = await in_thread(lambda: import_module(f"{__package__}.session"))
            await session.serve(reader, writer, self._companion.tools, self._call)
        finally:
            self._writers.discard(writer)
            writer.transport.abort()

    async def _call(self, name: str, arguments: dict[str, Any]) -> ToolReply:
        if self._is_closed:
            return _ENDED
        # In a task of its own, a tool is cancelled once. The SDK would cancel its clean-up too.
        task = asyncio.ensure_future(self._gate.guarded(self._recorded(name, arguments)))
        self._keep(task)
        try:
            return await asyncio.shield(task) or _ENDED
        finally:
            task.cancel()

    async def _recorded(self, name: str, arguments: dict[str, Any]) -> ToolReply:
        began, status, reply = time.monotonic(), "interrupted", None
        try:
            with self._gate.clocks_stopped():  # each tool bounds its own wait
                reply = await self._companion.call_tool(name, arguments)
            status = "failed" if reply.is_error else "completed"
            return reply
        finally:
            record_exchange(
                *(self._recorder, self._step, "mcp", self._name, name, status),
                seconds=time.monotonic() - began,
                request=arguments,
                response=reply and reply.text,
            )
