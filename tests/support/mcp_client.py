"""Call `agister mcp` through the SDK's client, from tests that are not async."""

import json
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from support.box import AGISTER


class Session:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}

    def __call__(self, tool, **arguments):
        """Call a tool and return its result, which the client checks against the output schema."""
        result = self._portal.call(self._client.call_tool, tool, arguments)
        (text,) = result.content
        assert not result.is_error, text.text
        assert json.loads(text.text) == result.structured_content
        assert len(text.text.encode()) <= 64 * 1024
        return result.structured_content

    def error(self, tool, **arguments):
        """Call a tool that must fail, and return the error's text."""
        result = self._portal.call(self._client.call_tool, tool, arguments)
        (text,) = result.content
        assert result.is_error, text.text
        assert len(text.text) <= 1000
        return text.text


@contextmanager
def connected(box, *args, cwd=None, env=None):
    server = StdioServerParameters(
        command=AGISTER[0],
        args=[*AGISTER[1:], "mcp", *map(str, args)],
        env=box.env | (env or {}),
        cwd=cwd or box.repo,
    )
    log = box.root / "mcp.log"
    with (
        log.open("w") as stderr,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(stdio_client(server, stderr))) as client,
    ):
        yield Session(portal, client)
    assert log.read_text() == ""
