"""A real `agister serve`, on a free port of the loopback address."""

import signal
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx

from support.box import wait_for

TOKEN = "a-token-for-tests"


class Server:
    """A running server. Its clients `api`, under /api/v1, and `pages`, under /, send the token."""

    def __init__(self, box, *flags, port=0, **options):
        env = {"AGISTER_TOKEN": TOKEN, **options.pop("env", {})}
        self.box = box
        self.started = box.start("serve", "--port", port, *flags, env=env, **options)
        self.link = self.started.process.stdout.readline().decode().strip()
        assert self.link, self.started.finish().err
        self.port = urlsplit(self.link).port
        self.address = f"http://127.0.0.1:{self.port}"
        shared = {
            "headers": {"Authorization": f"Bearer {TOKEN}"},
            "trust_env": False,
            "timeout": 60,
        }
        self.api = httpx.Client(base_url=f"{self.address}/api/v1", verify=False, **shared)
        self.pages = httpx.Client(base_url=self.address, verify=False, **shared)

    def wait_for_status(self, run_id, *statuses):
        def reached():
            record = self.api.get(f"/runs/{run_id}").json()
            return record["status"] in statuses and record

        return wait_for(reached)

    def stop(self):
        """Stop the server, and fail if it has logged a traceback."""
        self.api.close()
        self.pages.close()
        if self.started.process.poll() is None:
            self.started.process.send_signal(signal.SIGINT)
            self.started.finish(0)


@contextmanager
def serving(box, *flags, **options):
    server = Server(box, *flags, **options)
    try:
        yield server
    finally:
        server.stop()
