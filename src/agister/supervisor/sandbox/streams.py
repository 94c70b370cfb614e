"""Open the proxy's connections, and copy between them."""

import asyncio
import socket
import threading
from asyncio import StreamReader, StreamWriter
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from typing import NamedTuple

from agister.common.processes.blocking import CHUNK
from agister.supervisor.sandbox.domains import address_of

_SECONDS_BEFORE_NEXT_ADDRESS = 3


class Stream(NamedTuple):
    reader: StreamReader
    writer: StreamWriter

    async def send(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()

    def abort(self) -> None:
        self.writer.transport.abort()


def _owned(pair: tuple[StreamReader, StreamWriter], stack: ExitStack) -> Stream:
    stream = Stream(*pair)
    stream.writer.transport.set_write_buffer_limits(0)  # so that nothing is unsent after `send`
    stack.callback(stream.abort)
    return stream


async def adopt(connection: socket.socket, stack: ExitStack) -> Stream:
    stack.enter_context(connection)
    return _owned(await asyncio.open_connection(sock=connection), stack)


async def connect(addresses: Sequence[str], port: int, stack: ExitStack) -> Stream:
    """Connect to the first of the addresses that answers."""
    errors = []
    for address in addresses:
        try:
            is_last = address == addresses[-1]
            async with asyncio.timeout(None if is_last else _SECONDS_BEFORE_NEXT_ADDRESS):
                return _owned(await asyncio.open_connection(address, port), stack)
        except OSError as error:
            errors.append(error)
    raise errors[0]


async def start_tls(stream: Stream, host: str) -> None:
    import ssl

    await stream.writer.start_tls(ssl.create_default_context(), server_hostname=host)


async def addresses_of(host: str) -> list[str]:
    """Look a name up in a thread that nothing waits for: a stop must not wait for DNS."""
    if host == "localhost":
        return ["127.0.0.1", "::1"]
    if address_of(host):
        return [host]
    answer: Future[list[str]] = Future()
    answer.set_running_or_notify_cancel()

    def look_up() -> None:
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            answer.set_result([str(each[4][0]) for each in found])
        except (OSError, ValueError) as error:
            answer.set_exception(error)

    threading.Thread(target=look_up, daemon=True).start()
    return await asyncio.wrap_future(answer)


def own_addresses() -> set[str]:
    """List this machine's addresses, on each of which its servers may answer as on loopback."""
    import psutil

    interfaces = psutil.net_if_addrs().values()
    return {each.address.partition("%")[0] for interface in interfaces for each in interface}


async def copy(source: Stream, target: Stream) -> None:
    """Copy until the source ends, and pass that end on."""
    try:
        while chunk := await source.reader.read(CHUNK):
            await target.send(chunk)
        if target.writer.can_write_eof():
            target.writer.write_eof()
        else:  # TLS cannot close one direction alone
            target.writer.close()
    except OSError:
        source.abort()
        target.abort()


async def join(client: Stream, server: Stream) -> None:
    await asyncio.gather(copy(client, server), copy(server, client))
