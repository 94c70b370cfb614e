"""Authenticate each request before it is routed, since this server starts programs.

The API takes only the token, which a browser never sends by itself. The cookie opens pages, and no
page changes anything, so a forged request has no write to make.

A cookie or a ticket that was made from a stored token names it, and ends with it. `request.auth` is
that stored token, or None for the server's own. `scopes` checks it once the route is known.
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
from agister.web.tokens import Token

API = "/api/v1"
MAX_BODY = 2 * MIB
TICKET_LIFETIME = 3600  # seconds; an EventSource shows the same ticket each time that it reconnects
_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?", re.IGNORECASE)
A2A, AGENT_CARD = "/a2a", "/.well-known/agent-card.json"
_PUBLIC_PATH = re.compile(r"/login|/static/[\w./-]+|/favicon\.ico")
_TICKET_PATH = re.compile(rf"{API}/runs/([\w-]+)/events/stream")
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
AnyRequest = Request[object, Token | None, State]


def is_same(presented: str | None, expected: str) -> bool:
    return hmac.compare_digest(exact_bytes(presented or ""), expected.encode())


def cookie_of(site: Site, token: Token | None = None) -> tuple[str, str]:
    """Return the cookie's name and value. It is not the token, as every port here gets it."""
    return f"agister-{site.port}", _proof(site, "pages", token)


def sign_out_cookie(request: AnyRequest) -> str:
    """Name the cookie by which a page signs out. It knows only the port that the browser uses."""
    return f"agister-out-{request.headers.get('host', '').rpartition(']')[2].partition(':')[2]}"


def ticket_for(site: Site, run_id: str, token: Token | None = None) -> str:
    """Make a ticket that opens one run's stream, as a browser's EventSource sends no header."""
    expiry = int(time.time()) + TICKET_LIFETIME
    return f"{expiry}.{_proof(site, f'stream {run_id} {expiry}', token)}"


def _proof(site: Site, purpose: str, token: Token | None) -> str:
    if token is None:
        return site.signed(purpose)
    return f"{site.signed(f'{token.id} {purpose}')}.{token.id}"


def _proven(site: Site, purpose: str, proof: str, refusal: HttpError) -> Token | None:
    """Return the token that a cookie or a ticket was made from, or raise `refusal`."""
    token = site.tokens.read(proof.partition(".")[2])
    if not is_same(proof, _proof(site, purpose, token)):
        raise refusal
    return _active(token) if token else None


def token_with(site: Site, text: str) -> Token | None:
    """Return the stored token with that text, or None for the server's own. Raises a 401."""
    if is_same(text, site.token):
        return None
    if token := site.tokens.matching(text):
        return _active(token)
    raise _unknown()


def is_still_active(site: Site, token: Token | None) -> bool:
    if token is None:
        return True
    stored = site.tokens.read(token.id)
    return stored is not None and stored.status == "active"


def _active(token: Token) -> Token:
    if token.status != "active":
        raise HttpError(401, f"this token is {token.status}; use another", "Authorization")
    return token


def _unknown() -> HttpError:
    fix = "send `Authorization: Bearer <token>`, with the token that the server printed"
    return HttpError(401, f"the token is missing or wrong; {fix}", "Authorization")


def _ticket_holder(site: Site, ticket: str, run_id: str) -> Token | None:
    fix = "ask POST /runs/{id}/stream-ticket for another, and use the run's whole id"
    refusal = HttpError(401, f"the ticket is wrong, expired or another run's; {fix}", "ticket")
    expiry, _, proof = ticket.partition(".")
    token = _proven(site, f"stream {run_id} {expiry}", proof, refusal)
    if not expiry.isdecimal() or time.time() >= int(expiry):
        raise refusal
    return token


def is_api(path: str) -> bool:
    """Tell whether a path is for programs. The router passes over extra slashes."""
    return path.lstrip("/ ").startswith(("api", "a2a", ".well-known"))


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
        request.scope["auth"] = self._token_of(request, path)
        length = request.headers.get("content-length", "")
        if length.isdecimal() and (len(length) > 12 or int(length) > MAX_BODY):
            raise HttpError(413, "the body is over the limit of 2 MiB; name a file instead", "body")

    def _token_of(self, request: AnyRequest, path: str) -> Token | None:
        """Return the stored token behind a request that may pass. Raises a 401 for the others."""
        site = self._site
        scheme, _, text = request.headers.get("authorization", "").partition(" ")
        try:
            return token_with(site, text.strip() if scheme.lower() == "bearer" else "")
        except HttpError:
            if request.method not in ("GET", "HEAD") or ".." in path:
                raise
            if (stream := _TICKET_PATH.fullmatch(path)) and "ticket" in request.query_params:
                return _ticket_holder(site, request.query_params["ticket"], stream[1])
            if path == AGENT_CARD:  # a client reads it to learn that it needs a token
                return None
            if is_api(path):
                raise
        if _PUBLIC_PATH.fullmatch(path):
            return None
        if sign_out_cookie(request) in request.cookies:
            raise _unknown()
        return _proven(site, "pages", request.cookies.get(cookie_of(site)[0], ""), _unknown())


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
