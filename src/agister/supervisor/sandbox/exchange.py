"""The HTTP that the proxy speaks. A connection carries one request, so each one is checked."""

import asyncio
from contextlib import suppress
from http import HTTPStatus

import h11

from agister.common.processes.blocking import CHUNK
from agister.supervisor.sandbox.streams import Stream, copy, join

_END_OF_HEAD = b"\r\n\r\n"
_LONGEST_HEAD = 64 * 1024
_CLOSE = (b"Connection", b"close")
_LINGER_SECONDS = 2

Header = tuple[bytes, bytes]


class Exchange:
    """One request from inside the sandbox, and its response."""

    def __init__(self, client: Stream) -> None:
        self._client = client
        self._parser = h11.Connection(h11.SERVER, max_incomplete_event_size=_LONGEST_HEAD)

    async def _next_event(self) -> object:
        while (event := self._parser.next_event()) is h11.NEED_DATA:
            self._parser.receive_data(await self._client.reader.read(CHUNK))
        return event

    async def request(self) -> h11.Request:
        event = await self._next_event()
        if not isinstance(event, h11.Request):
            raise EOFError
        return event

    async def decline(self, status: HTTPStatus, text: str) -> None:
        body = f"{text}\n".encode(errors="replace")
        head = (
            f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: text/plain\r\n"
            f"Content-Length: {len(body)}\r\nConnection: close"
        )
        await self._client.send(head.encode() + _END_OF_HEAD + body)
        self._client.writer.write_eof()
        async with asyncio.timeout(_LINGER_SECONDS):  # closing over an unread body sends a reset
            await self._await_end()

    async def tunnel(self, server: Stream) -> None:
        await self._client.send(b"HTTP/1.1 200 Connection established" + _END_OF_HEAD)
        await self._switch(server)

    async def _switch(self, server: Stream) -> None:
        await server.send(self._parser.trailing_data[0])
        await join(self._client, server)

    async def forward(
        self, request: h11.Request, target: bytes, own: list[Header], server: Stream
    ) -> None:
        """Send the request on, with that target and those headers, and pass the response back."""
        names = {name for name, _ in request.headers}
        is_upgrade = b"upgrade" in names
        dropped = [b"host", b"proxy-authorization", b"proxy-connection"]
        if not is_upgrade:
            dropped += [b"connection", b"keep-alive"]
        if b"transfer-encoding" in names:  # two lengths could hide a second request
            dropped.append(b"content-length")
        kept = [each for each in request.headers.raw_items() if each[0].lower() not in dropped]
        headers = [*own, *kept] if is_upgrade else [*own, *kept, _CLOSE]
        outgoing = h11.Request(method=request.method, target=target, headers=headers)
        sending = asyncio.create_task(self._send(outgoing, server, is_upgrade=is_upgrade))
        try:
            while (head := await server.reader.readuntil(_END_OF_HEAD))[9:10] == b"1":
                await self._client.send(head)
                if is_upgrade and head[9:12] == b"101":
                    await sending
                    await self._switch(server)
                    return
            lines = head.removesuffix(_END_OF_HEAD).split(b"\r\n")
            hops = (b"connection:", b"proxy-connection:", b"keep-alive:")
            lines = [line for line in lines if not line.lower().startswith(hops)]
            await self._client.send(b"\r\n".join([*lines, b": ".join(_CLOSE)]) + _END_OF_HEAD)
            await copy(server, self._client)
        finally:
            sending.cancel()

    async def _send(self, request: h11.Request, server: Stream, *, is_upgrade: bool) -> None:
        writer = h11.Connection(h11.CLIENT)
        with suppress(OSError, h11.ProtocolError):
            event: object = request
            while isinstance(event, h11.Request | h11.Data | h11.EndOfMessage):
                await server.send(writer.send(event) or b"")
                if isinstance(event, h11.EndOfMessage):
                    if is_upgrade:
                        return
                    await self._await_end()
                    break
                event = await self._next_event()
        server.abort()  # the client has gone, so a model may stop writing

    async def _await_end(self) -> None:
        while await self._client.reader.read(CHUNK):
            pass


async def open_tunnel(proxy: Stream, authority: bytes, own: list[Header]) -> None:
    """Ask the user's proxy for a tunnel."""
    request = h11.Request(method="CONNECT", target=authority, headers=[(b"Host", authority), *own])
    await proxy.send(h11.Connection(h11.CLIENT).send(request))
    status = (await proxy.reader.readuntil(_END_OF_HEAD)).partition(b"\r\n")[0][9:]
    if not status.startswith(b"2"):
        raise OSError(f"the upstream proxy answered {status.decode(errors='replace')}")
