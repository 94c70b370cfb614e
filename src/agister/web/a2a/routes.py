"""The two addresses of A2A. The SDK is slow to import, so the first request for one loads it."""

import asyncio
from typing import Any

from litestar import get, post
from litestar.types import ASGIApp

from agister.common.errors import AgisterError
from agister.research.a2a_sdk import load_with_sdk
from agister.web.auth import A2A, AGENT_CARD, AnyRequest
from agister.web.errors import HttpError
from agister.web.site import TheSite


async def _load_sdk() -> None:
    try:
        await asyncio.to_thread(load_with_sdk, "agister.web.a2a.endpoint")
    except AgisterError as error:
        raise HttpError(501, str(error), "path") from None


def _address(request: AnyRequest) -> str:
    """Return the server's address as the client has it, which a tunnel gives another port."""
    return f"http://{request.headers['host']}"


@get(AGENT_CARD)
async def agent_card(request: AnyRequest) -> dict[str, Any]:
    await _load_sdk()
    from agister.web.a2a.card import public_card

    return public_card(_address(request))


@post(A2A)
async def json_rpc(site: TheSite, request: AnyRequest) -> ASGIApp:
    body = await request.body()
    await _load_sdk()
    from agister.web.a2a.endpoint import answer

    return await answer(site, request, body, _address(request))


ROUTES = [agent_card, json_rpc]
