"""Run programs in a sandbox through the local executor, beside servers of the test's own."""

import asyncio
import os
import socket
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from agister.supervisor.confinement import Confinement
from agister.supervisor.executor import LocalExecutor
from agister.supervisor.process import Exit, Program
from support.box import write

PYTHON = [os.path.realpath(sys.executable), "-I", "-S"]


class Ran(NamedTuple):
    exit: Exit
    out: str


class Place:
    """A writer's surroundings: a worktree with an odd name, in a hidden home that holds a key."""

    def __init__(self, root):
        self.root, self.home, self.temp = root, root / "home", root / "temp"
        self.work = self.home / "my wörk's --tree"
        write(self.home, {"key": "dummy"})
        write(self.work, {".git/config": "ours", "vendor/lib/.git": "gitdir: elsewhere"})
        self.temp.mkdir()
        self.refused = []
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home)}

    def program(self, argv, stdin=b"", **fields):
        confinement = Confinement(
            self.temp,
            hidden=[self.home, self.root / "missing"],
            readable=[self.work / ".git", self.work / "vendor/lib/.git"],
            writable=[self.work],
            on_refused_host=lambda *asked: self.refused.append(asked),
        )
        argv = ["sh", "-c", argv] if isinstance(argv, str) else argv
        return Program(argv, self.work, self.env, stdin, confinement=confinement._replace(**fields))

    def run(self, argv, stdin=b"", **fields):
        return run(self.program(argv, stdin, **fields))

    def succeeding(self, commands, **fields):
        """Return those of the shell commands that succeed."""
        lines = [f"({each}) >/dev/null 2>&1 && echo {at}" for at, each in enumerate(commands)]
        return [commands[int(at)] for at in self.run("\n".join(lines), **fields).out.split()]


def run(program, on_output=lambda out, stop: None):
    """Run a program. `on_output` gets all that it has printed so far, and its stop event."""
    out = bytearray()

    async def main():
        stop = asyncio.Event()

        def feed(chunk):
            out.extend(chunk)
            on_output(out.decode(), stop)

        async with asyncio.timeout(90):
            return await LocalExecutor().run(program, f"test{os.getpid()}", stop, feed, None)

    return Ran(asyncio.run(main()), out.decode())


def resolve_to_loopback(monkeypatch, *names):
    """Stand in for DNS, and return the list of names that were looked up."""
    asked, real = [], socket.getaddrinfo

    def look_up(host, *args, **options):
        asked.append(host)
        if host not in (*names, "127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        return real("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return asked


class _Echo(BaseHTTPRequestHandler):
    """Answers with the body. After an upgrade, a CONNECT or /stream, it echoes each line."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def do_GET(self):
        self.server.seen.append((self.requestline, dict(self.headers)))
        if self.headers["Upgrade"] or self.command == "CONNECT":
            self.wfile.write(b"HTTP/1.1 %d Go\r\n\r\n" % (101 if self.command == "GET" else 200))
            for line in self.rfile:
                self.wfile.write(line)
        elif self.path == "/stream":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nfirst\n")
            self.server.may_go_on.wait(60)
            self.wfile.write(b"second\n")
        else:
            body = self.rfile.read(int(self.headers["Content-Length"] or 0)) or b"hello"
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
            return
        self.close_connection = True

    do_POST = do_CONNECT = do_GET


@contextmanager
def echo_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Echo) as server:
        server.seen, server.may_go_on, server.port = [], threading.Event(), server.server_port
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
