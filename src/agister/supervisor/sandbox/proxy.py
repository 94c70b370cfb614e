"""The HTTP proxy that is a sandbox's only way out. It runs on the runner's event loop."""

import asyncio
import re
import socket
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from http import HTTPStatus

import h11

from agister.supervisor.sandbox.domains import Domains, is_host, split_host
from agister.supervisor.sandbox.exchange import Exchange, open_tunnel
from agister.supervisor.sandbox.streams import (
    Stream,
    addresses_of,
    adopt,
    connect,
    join,
    own_addresses,
    start_tls,
)
from agister.supervisor.sandbox.upstream import Upstream, upstream_for

_MAX_CONNECTIONS = 128  # more wait their turn, so that the runner keeps descriptors for itself
_CONNECT_SECONDS = 30
_LOOK_UP_SECONDS = 1  # where the user's proxy will look the name up anyway
_URL = re.compile(rb"(https?|ws)://([^/?#]+)/?(.*)")
_BROKEN = (OSError, EOFError, asyncio.LimitOverrunError, h11.ProtocolError)


class _Declined(Exception):
    """Its arguments are those of `Exchange.decline`."""


class Proxy:
    def __init__(
        self,
        domains: Domains,
        env: Mapping[str, str],
        on_refused: Callable[[str, int], None] | None,
    ) -> None:
        """`env` may name the user's own proxy."""
        self._domains, self._env, self._on_refused = domains, env, on_refused
        self._sockets: set[socket.socket] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._room = asyncio.Semaphore(_MAX_CONNECTIONS)
        self.fault: Exception | None = None  # that `on_refused` raised

    def serve(self, listener: socket.socket) -> None:
        """Take over a listening socket. On a listed port of loopback it stands for the host's."""
        listener.setblocking(False)
        self._sockets.add(listener)
        self._tasks.add(asyncio.create_task(self._accept(listener)))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for each in self._sockets:
            each.close()

    async def _accept(self, listener: socket.socket) -> None:
        port = listener.getsockname()[1]
        forwarded = port if port in self._domains.loopback_ports() else None
        while True:
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # out of descriptors, or the client gave up
                await asyncio.sleep(0.1)
                continue
            self._sockets.add(client)
            await self._room.acquire()
            task = asyncio.create_task(self._handle(client, forwarded))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _handle(self, connection: socket.socket, forwarded: int | None) -> None:
        self._sockets.remove(connection)
        with ExitStack() as stack, suppress(*_BROKEN):
            stack.callback(self._room.release)
            client = await adopt(connection, stack)
            if forwarded:
                await join(client, await connect(await addresses_of("localhost"), forwarded, stack))
                return
            exchange = Exchange(client)
            try:
                await self._answer(exchange, stack)
            except _Declined as declined:
                await exchange.decline(*declined.args)

    async def _answer(self, exchange: Exchange, stack: ExitStack) -> None:
        try:
            request = await exchange.request()
            scheme, named, path = _parts(request)
            host, port = split_host(named.decode())
            if not is_host(host):
                raise ValueError(host)
        except (ValueError, h11.ProtocolError):
            raise _Declined(HTTPStatus.BAD_REQUEST, "This is not a request for a proxy.") from None
        is_plain = scheme in (b"http", b"ws")
        port = port or (80 if is_plain else 443)
        authority = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}").encode()
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                server, upstream = await self._open(host, port, stack, is_plain=is_plain)
                if upstream and not is_plain:
                    await open_tunnel(server, authority, upstream.headers)
                if scheme == b"https":  # some clients leave TLS to the proxy
                    await start_tls(server, host)
        except (OSError, ValueError, EOFError) as error:
            text = f"The sandbox's proxy cannot reach {host}:{port}: {str(error) or 'timed out'}"
            raise _Declined(HTTPStatus.BAD_GATEWAY, text) from None
        if scheme is None:
            await exchange.tunnel(server)
        elif upstream and is_plain:
            own = [(b"Host", named), *upstream.headers]
            await exchange.forward(request, b"http://" + authority + path, own, server)
        else:
            await exchange.forward(request, path, [(b"Host", named)], server)

    async def _open(
        self, host: str, port: int, stack: ExitStack, *, is_plain: bool
    ) -> tuple[Stream, Upstream | None]:
        """Connect to an allowed host, or to the user's proxy for it."""
        if not self._domains.allows(host, port):  # before any look-up, which could carry data out
            raise self._refuse(host, port)
        upstream = upstream_for(self._env, "http" if is_plain else "https", host, port)
        try:
            async with asyncio.timeout(_LOOK_UP_SECONDS if upstream else None):
                found = await addresses_of(host)
        except OSError:
            if upstream is None:  # behind a proxy, often only the proxy can look names up
                raise
            found = []
        own = own_addresses()
        closed = [each for each in found if not self._domains.allows_address(each, port, own)]
        addresses = [each for each in found if each not in closed]
        if closed and (upstream or not addresses):
            raise self._refuse(closed[0], port)
        if upstream is None:
            return await connect(addresses, port, stack), None
        server = await connect(await addresses_of(upstream.host), upstream.port, stack)
        if upstream.is_tls:
            await start_tls(server, upstream.host)
        return server, upstream

    def _refuse(self, host: str, port: int) -> _Declined:
        try:
            if self._on_refused:
                self._on_refused(host, port)
        except Exception as error:
            self.fault = self.fault or error
        text = f"The sandbox does not allow {host}:{port}: it is not in `sandbox.domains`."
        return _Declined(HTTPStatus.FORBIDDEN, text)


def _parts(request: h11.Request) -> tuple[bytes | None, bytes, bytes]:
    """Return a request's scheme, authority and path. A tunnel has only an authority."""
    if request.method == b"CONNECT":
        return None, request.target, b""
    if url := _URL.fullmatch(request.target):
        return url[1], url[2], b"/" + url[3]
    raise ValueError(request.target)
