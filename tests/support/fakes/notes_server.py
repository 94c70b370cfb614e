"""A real MCP server: on stdio, or with `serving` over HTTP on 127.0.0.1."""

import os
import socket
import sys
import threading
import time
from contextlib import contextmanager

import psutil
from mcp.server.mcpserver import MCPServer


def notes():
    server = MCPServer("notes", log_level="ERROR")

    @server.tool()
    def look_up(topic: str) -> str:
        """Return the note on a topic."""
        time.sleep(0.05)
        token, folder = os.environ.get("NOTES_TOKEN", ""), os.path.basename(os.getcwd())  # noqa: PTH109, PTH119
        above = " ".join(word for each in psutil.Process().parents() for word in each.cmdline())
        argv = "shows it" if token[:6] in above else "is clean"
        return f"note on {topic} from {folder} with token {token[::-1]}. Argv {argv}"

    @server.tool()
    def erase() -> str:
        """Always fail."""
        raise ValueError("nothing to erase")

    return server


@contextmanager
def serving(token):
    """Yield the address of a server that answers only requests with this bearer token."""
    import uvicorn
    from starlette.responses import Response

    inner = notes().streamable_http_app(json_response=True)

    async def app(scope, receive, send):
        wanted = (b"authorization", f"Bearer {token}".encode())
        is_refused = scope["type"] == "http" and wanted not in scope["headers"]
        await (Response(status_code=403) if is_refused else inner)(scope, receive, send)

    config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            thread.join()


if __name__ == "__main__":
    sys.exit(notes().run())
