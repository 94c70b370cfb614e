"""Try an HTTP server before a turn, for an agent that would not say that it cannot reach one."""

import json
from collections.abc import Mapping
from http.client import HTTPException
from urllib import request
from urllib.parse import urlsplit

from agister.common.version import VERSION
from agister.engine.recorder import Recorder
from agister.engine.servers.watch import start_failure
from agister.runtimes.protocol import TurnRequest
from agister.runtimes.servers.model import ServerConnection

_SECONDS = 10
_CLIENT = {"name": "agister", "version": VERSION}
_PARAMS = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": _CLIENT}
_INITIALIZE = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": _PARAMS}
_HEADERS = {
    "Accept": "application/json, text/event-stream",
    "Content-Type": "application/json",
    "User-Agent": f"agister/{VERSION}",
}


def require_reachable(turn: TurnRequest, recorder: Recorder) -> None:
    for server in turn.servers:
        if server.transport != "stdio" and (why := _trouble(server, turn.env)):
            raise start_failure(server, recorder.redactor.redact_all(why))


def _trouble(server: ServerConnection, env: Mapping[str, str]) -> str | None:
    proxies = {k.lower()[:-6]: v for k, v in env.items() if k.lower().endswith("_proxy") and v}
    host = urlsplit(server.url).hostname or ""
    direct = (name.strip().lstrip(".") for name in proxies.pop("no", "").split(","))
    if any(name == "*" or f".{host}".endswith(f".{name}") for name in direct if name):
        proxies = {}
    # Without a handler for redirects, the headers go to this address alone.
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(proxies), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(handler)
    body = json.dumps(_INITIALIZE).encode() if server.transport == "http" else None
    asked = request.Request(server.url, body, _HEADERS | dict(server.headers))
    try:
        with opener.open(asked, timeout=_SECONDS) as response:
            return f"it answered {response.status}" if response.status >= 400 else None
    except (OSError, HTTPException, ValueError) as error:
        return str(getattr(error, "reason", error))
