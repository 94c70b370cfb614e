"""An HTTP client whose every request, and so every redirect, goes through the guard."""

import asyncio
import ssl
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

import httpx

from agister.common.threads import in_thread
from agister.common.version import VERSION
from agister.research.guard import Guard, Network, WebError

SECONDS = 30.0  # for a whole fetch, with its redirects
MAX_REDIRECTS = 5
_CONNECT_SECONDS = 8.0  # for each address, so that a dead one leaves time for the next
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_HEADERS = {"User-Agent": f"Agister/{VERSION}", "Accept-Encoding": "gzip"}

# Sees a response before its body is read, and may raise WebError.
HeadCheck = Callable[[httpx.Response], None]


def guarded_client(
    guard: Guard | Network, seconds: float = SECONDS, check: HeadCheck | None = None
) -> httpx.AsyncClient:
    """Return a client that raises WebError for a request that is refused, fails or takes too long.

    It reads each answer whole, and uses no proxy, since that would look the host up again.
    """
    transport = _Transport(guard if isinstance(guard, Guard) else Guard(guard), seconds, check)
    return httpx.AsyncClient(
        transport=transport,
        trust_env=False,
        headers=_HEADERS,
        timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        max_redirects=MAX_REDIRECTS,
    )


async def request(
    guard: Guard,
    url: httpx.URL,
    *,
    secret_headers: dict[str, str] | None = None,
    json: Any = None,
    seconds: float = SECONDS,
    check: HeadCheck | None = None,
) -> httpx.Response:
    """GET a URL, or POST `json` to it. With `secret_headers` no redirect is followed."""
    try:
        async with asyncio.timeout(seconds), guarded_client(guard, seconds, check) as client:
            return await client.request(
                "GET" if json is None else "POST",
                url,
                headers=secret_headers,
                json=json,
                follow_redirects=not secret_headers,
            )
    except TimeoutError:
        raise _too_slow(url, seconds) from None
    except httpx.TooManyRedirects:
        raise WebError(f"{url.host} redirects more than {MAX_REDIRECTS} times") from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError):
        raise WebError(f"{url.host} redirects to something that is not a URL") from None


def require_success(response: httpx.Response) -> None:
    if not response.is_success:
        status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}"
        raise WebError(f"{response.url.host} answered {status.strip()}")


class _Transport(httpx.AsyncBaseTransport):
    def __init__(self, guard: Guard, seconds: float, check: HeadCheck | None) -> None:
        self._guard, self._seconds, self._check = guard, seconds, check

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        try:
            async with asyncio.timeout(self._seconds):
                *others, last = await self._guard.addresses(request.url)
                for address in others:
                    try:
                        return await self._send(request, address)
                    except (httpx.ConnectError, httpx.ConnectTimeout):
                        continue
                return await self._send(request, last)
        except TimeoutError:
            raise _too_slow(request.url, self._seconds) from None
        except httpx.LocalProtocolError:  # its message would show the header, which may be a key
            raise WebError("a header of the request has a character that HTTP forbids") from None
        except (httpx.TransportError, OSError) as error:
            why = str(error)[:200] or type(error).__name__
            raise WebError(f"the connection to {request.url.host} failed ({why})") from None

    async def _send(self, request: httpx.Request, address: str) -> httpx.Response:
        """Connect to that very address. `Host` and the certificate are still those of the name."""
        name = request.url.raw_host.decode().removesuffix(".")
        pinned = httpx.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": name},
        )
        is_tls = request.url.scheme == "https"
        tls = await in_thread(_trusted_roots) if is_tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # A pool of its own, or two names at one address would share a verified connection.
        async with httpx.AsyncHTTPTransport(verify=tls) as transport:
            response = await transport.handle_async_request(pinned)
            try:
                if self._check:
                    self._check(response)
                is_redirect = response.has_redirect_location
                body = b"" if is_redirect else await self._read(response, name)
            finally:
                await response.aclose()
        for header in ("content-encoding", "content-length", "transfer-encoding"):
            response.headers.pop(header, None)
        return httpx.Response(response.status_code, headers=response.headers, content=body)

    async def _read(self, response: httpx.Response, name: str) -> bytes:
        """Read a body, and stop at the limit. httpx would decompress each chunk with no bound."""
        limit = self._guard.network.max_bytes
        too_large = WebError(f"the answer of {name} is over network.max_bytes, which is {limit}")
        encoding = response.headers.get("content-encoding", "").lower() or "identity"
        if encoding not in ("identity", "gzip", "x-gzip", "deflate"):
            raise WebError(f"{name} used a compression that was not asked for")
        if int(response.headers.get("content-length", 0)) > limit:
            raise too_large
        sent = bytearray()
        async for chunk in response.aiter_raw():
            sent += chunk
            if len(sent) > limit:
                raise too_large
        if encoding == "identity" or not sent:
            return bytes(sent)
        body = await in_thread(lambda: _decompressed(bytes(sent), limit))
        if body is None:
            raise WebError(f"the compressed answer of {name} is damaged")
        if len(body) > limit:
            raise too_large
        return body


def _decompressed(data: bytes, limit: int) -> bytes | None:
    """Return at most one byte more than `limit`, or None if the data is not one whole stream."""
    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        body = stream.decompress(data, limit + 1)
    except zlib.error:
        return None
    return body if len(body) > limit or (stream.eof and not stream.unused_data) else None


@cache
def _trusted_roots() -> ssl.SSLContext:
    return httpx.create_ssl_context()  # it honours SSL_CERT_FILE and SSL_CERT_DIR


def _too_slow(url: httpx.URL, seconds: float) -> WebError:
    return WebError(f"{url.host} did not finish its answer within {seconds:g} s")
