"""Hand one JSON-RPC request to the SDK, which speaks protocol 1.0 and 0.3."""

from typing import Any, cast

from a2a.server.routes import create_jsonrpc_routes
from litestar.types import ASGIApp
from starlette.requests import Request
from starlette.responses import JSONResponse

from agister.web.a2a.handler import RunHandler
from agister.web.auth import A2A, AnyRequest
from agister.web.site import Site

_LACKS_SCOPE = -32010


async def answer(site: Site, request: AnyRequest, body: bytes, address: str) -> ASGIApp:
    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    handler = RunHandler(site, request.auth, address, request.receive)
    (route,) = create_jsonrpc_routes(handler, A2A, enable_v0_3_compat=True)
    asked = Request({"type": "http", "headers": request.scope["headers"]}, receive)
    response = await route.endpoint(asked)
    if handler.forbidden:  # the protocol leaves this code to the server, and the SDK has none
        error = {"code": _LACKS_SCOPE, "message": handler.forbidden}
        response = JSONResponse(
            {"jsonrpc": "2.0", "id": (await asked.json()).get("id"), "error": error}
        )

    async def send_response(scope: Any, receive: Any, send: Any) -> None:
        await response(scope, receive, send)

    return cast(ASGIApp, send_response)
