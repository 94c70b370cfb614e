"""Listen on the loopback address until told to stop."""

import errno
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn

from agister.common.errors import AgisterError, reason
from agister.web.app import make_app
from agister.web.site import Site

USUAL_PORT = 7420
_OTHER_PORTS = 20


def listen(port: int | None) -> socket.socket:
    """Listen on the port, or without one on the first free port from the default on."""
    if port is not None and not 0 <= port < 2**16:
        raise AgisterError(f"--port must be from 0 to 65535, not {port}")
    for number in [*range(USUAL_PORT, USUAL_PORT + _OTHER_PORTS), 0] if port is None else [port]:
        try:
            return socket.create_server(("127.0.0.1", number), backlog=512)
        except OSError as error:
            why = "it is in use" if error.errno == errno.EADDRINUSE else reason(error)
    raise AgisterError(f"cannot listen on port {port} ({why}); choose another with --port")


class _Server(uvicorn.Server):
    site: Site

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Tell open streams to end, then stop. This is the normal end, so raise no signal."""
        self.force_exit, self.should_exit = self.should_exit, True
        self.site.closing.set()


def serve(site: Site, listener: socket.socket, on_ready: Callable[[], object]) -> None:
    config = uvicorn.Config(
        make_app(site),
        access_log=False,  # a line would hold the token of a sign-in link
        log_level="warning",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    server = _Server(config)
    server.site = site
    on_ready()
    server.run([listener])
