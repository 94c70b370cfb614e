"""Authenticate each request before it is routed, since this server starts programs.

The API takes only the token, which a browser never sends by itself. The cookie opens pages, and no
page changes anything, so a forged request has no write to make.
"""

import hmac
import re
import time
from urllib.parse import quote

import msgspec
from litestar import Request
from litestar.datastructures import State
from litestar.enums import ScopeType
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from agister.common.errors import AgisterError
from agister.common.exact_text import exact_bytes
from agister.common.files import MIB
from agister.web.errors import HttpError, failure_of
from agister.web.site import Site

API = "/api/v1"
MAX_BODY = 2 * MIB
TICKET_LIFETIME = 3600  # seconds; an EventSource shows the same ticket each time that it reconnects
_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?", re.IGNORECASE)
_PUBLIC_PATH = re.compile(r"/login|/static/[\w./-]+|/favicon\.ico")
_TICKET_PATH = re.compile(rf"{API}/runs/[\w-]+/events/stream")  # its handler checks the ticket
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    b"content-security-policy": _CONTENT_SECURITY_POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cross-origin-opener-policy": b"same-origin",
    b"cache-control": b"no-store",
}
AnyRequest = Request[object, object, State]


def is_same(presented: str | None, expected: str) -> bool:
    return hmac.compare_digest(exact_bytes(presented or ""), expected.encode())


def cookie_of(site: Site) -> tuple[str, str]:
    """Return the cookie's name and value. It is not the token, as every port here gets it."""
    return f"agister-{site.port}", site.signed("pages")


def has_token(request: AnyRequest, site: Site) -> bool:
    scheme, _, presented = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and is_same(presented.strip(), site.token)


def ticket_for(site: Site, run_id: str) -> str:
    """Make a ticket that opens one run's stream, as a browser's EventSource sends no header."""
    return _ticket(site, run_id, str(int(time.time()) + TICKET_LIFETIME))


def is_valid_ticket(site: Site, ticket: str, run_id: str) -> bool:
    expiry = ticket.partition(".")[0]
    is_ours = ticket.isascii() and is_same(ticket, _ticket(site, run_id, expiry))
    return is_ours and time.time() < int(expiry)


def _ticket(site: Site, run_id: str, expiry: str) -> str:
    return f"{expiry}.{site.signed(f'stream {run_id} {expiry}')}"


def is_api(path: str) -> bool:
    return path.lstrip("/ ").startswith("api")  # the router passes over extra slashes


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != ScopeType.HTTP:
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message["headers"])
                more = [pair for pair in _HEADERS.items() if pair[0] not in own]
                message["headers"] = [*message["headers"], *more]
            await send(message)

        try:
            self._check(Request(scope), scope["path"])
        except AgisterError as refusal:
            return await _refuse(refusal, scope, send_with_headers)
        return await self._app(scope, receive, send_with_headers)

    def _check(self, request: AnyRequest, path: str) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not _HOST.fullmatch(host):
            message = f"this server answers only at {self._site.address}"
            raise AgisterError(message, field="Host", category="forbidden")
        if origin is not None and origin.lower() != f"http://{host.lower()}":
            message = "requests from other sites are not taken"
            raise AgisterError(message, field="Origin", category="forbidden")
        if not self._is_admitted(request, path):
            fix = "send `Authorization: Bearer <token>`, with the token that the server printed"
            raise HttpError(401, f"the token is missing or wrong; {fix}", "Authorization")
        length = request.headers.get("content-length", "")
        if length.isdecimal() and (len(length) > 12 or int(length) > MAX_BODY):
            raise HttpError(413, "the body is over the limit of 2 MiB; name a file instead", "body")

    def _is_admitted(self, request: AnyRequest, path: str) -> bool:
        if has_token(request, self._site):
            return True
        if request.method not in ("GET", "HEAD") or ".." in path:
            return False
        if is_api(path):
            return bool(_TICKET_PATH.fullmatch(path)) and "ticket" in request.query_params
        name, value = cookie_of(self._site)
        return bool(_PUBLIC_PATH.fullmatch(path)) or is_same(request.cookies.get(name), value)


async def _refuse(refusal: AgisterError, scope: Scope, send: Send) -> None:
    status, failure = failure_of(refusal)
    headers = {b"content-type": b"application/json"}
    if status == 401 and scope.get("method") == "GET" and not is_api(scope["path"]):
        wanted = b"?".join(filter(None, (scope["raw_path"], scope["query_string"])))
        status, headers[b"location"] = 303, f"/login?next={quote(wanted)}".encode()
    elif status == 401:
        headers[b"www-authenticate"] = b"Bearer"
    await send({"type": "http.response.start", "status": status, "headers": [*headers.items()]})
    body = msgspec.json.encode(failure)
    await send({"type": "http.response.body", "body": body, "more_body": False})
