"""A server to measure, and a client of it."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPResponse
from typing import Any
from urllib.parse import urlsplit

import psutil

from bench.lab import User
from bench.measuring import Unmeasured, Usage

_TOKEN = "a-token-for-the-benchmark"


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    port: int

    def open(self, path: str, body: object = None) -> HTTPResponse:
        """With a body, it is a POST."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        headers = {"Authorization": f"Bearer {_TOKEN}", "Connection": "close"}
        if body is None:
            connection.request("GET", path, headers=headers)
        else:
            headers["Content-Type"] = "application/json"
            connection.request("POST", path, json.dumps(body), headers)
        if (response := connection.getresponse()).status >= 300:
            raise Unmeasured(f"{path} answered {response.status}: {response.read(300)!r}")
        return response

    def api(self, path: str, body: object = None) -> Any:
        return json.load(self.open(f"/api/v1{path}", body))

    @contextmanager
    def measured(self, into: list[Usage]) -> Iterator[None]:
        """The server's own CPU time, in the system's ticks."""
        spent, began = sum(self.process.cpu_times()[:2]), time.perf_counter()
        yield
        into.append(Usage(sum(self.process.cpu_times()[:2]) - spent, time.perf_counter() - began))


@contextmanager
def serving(user: User) -> Iterator[Server]:
    with subprocess.Popen(
        [user.lab.python.with_name("agister"), "serve", "--port", "0"],
        cwd=user.lab.repository(),
        env=user.env | {"AGISTER_TOKEN": _TOKEN},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            assert process.stdout
            if not (port := urlsplit(process.stdout.readline().decode()).port):
                raise Unmeasured("agister serve printed no link")
            yield Server(psutil.Process(process.pid), port)
        finally:
            process.terminate()
