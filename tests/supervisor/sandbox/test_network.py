"""What a program under bubblewrap can reach. Every server is the test's own, on loopback."""

import shlex
import sys
from pathlib import Path

import pytest

from support.confined import PYTHON, echo_server, resolve_to_loopback, run

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")]

# Sends each argument to the proxy on a connection of its own, and prints the answer's ends.
RAW = """
import os, socket, sys
for request in sys.argv[1:]:
    with socket.create_connection(("127.0.0.1", int(os.environ["HTTP_PROXY"].split(":")[2]))) as s:
        s.sendall(request.encode())
        answer = b""
        while not answer.endswith(b"ping\\n") and (chunk := s.recv(4096)):
            answer += chunk
    print(answer.split()[1].decode(), answer.split()[-1].decode())
"""
OWN_SERVER = """
import http.server, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(urllib.request.urlopen(f"http://localhost:{server.server_port}/.git/config").read())
"""
CURL = "curl -sf"


@pytest.fixture
def server():
    with echo_server() as server:
        yield server


def raw(place, *requests, domains):
    return place.run([*PYTHON, "-c", RAW, *requests], domains=domains).out.splitlines()


def test_only_the_listed_port_of_the_host_answers(place, server, monkeypatch):
    looked_up = resolve_to_loopback(monkeypatch, "model.test")
    port = server.port
    assert place.succeeding([f"{CURL} 127.0.0.1:{port}"]) == []
    with echo_server() as other:
        allowed = [
            *(f"{CURL} 127.0.0.1:{port}", f"{CURL} --noproxy '*' localhost:{port}"),
            f"{CURL} model.test:{port}",
            f"seq 400000 > big; {CURL} --data-binary @big model.test:{port} | cmp - big",
        ]
        denied = [
            *(f"{CURL} 127.0.0.1:{other.port}", f"{CURL} --noproxy '' localhost:{other.port}"),
            *(f"{CURL} model.test:{other.port}", f"{CURL} https://unlisted.test"),
        ]
        domains = [f"127.0.0.1:{port}", "model.test"]

        assert place.succeeding(allowed + denied, domains=domains) == allowed
        assert "b'ours'" in place.run([*PYTHON, "-c", OWN_SERVER], domains=domains).out
        assert other.seen == []
    by_proxy = [("localhost", other.port), ("127.0.0.1", other.port), ("unlisted.test", 443)]
    assert place.refused == [*by_proxy, ("127.0.0.1", other.port)]
    assert "unlisted.test" not in looked_up


def test_a_direct_request_is_reported_only_if_the_sandbox_is_why_it_failed(place, server):
    with echo_server() as gone:
        pass
    with echo_server() as by_name, echo_server() as by_six:
        tried = [f"localhost:{by_name.port}", f"[::1]:{by_six.port}", f"127.0.0.1:{gone.port}"]
        assert (
            place.succeeding([f"{CURL} '{each}'" for each in tried * 2], domains=["a.test"]) == []
        )
    has_six = Path("/proc/net/if_inet6").exists() and Path("/proc/net/if_inet6").read_text()
    ports = [by_name.port, by_six.port] if has_six else [by_name.port]
    assert place.refused == [("127.0.0.1", port) for port in sorted(ports)]

    # It waits for a server of its own, on a port that the host also uses.
    place.refused.clear()
    get = f"{CURL} localhost:{server.port}/.git/config"
    serve = f"{shlex.join(PYTHON)} -m http.server -b 127.0.0.1 {server.port} >/dev/null 2>&1"
    script = f"{get}; {serve} & until {get}; do sleep 0.05; done; kill $!; wait; {get}"
    assert place.run(script, domains=["a.test"]).out == "ours"
    assert (place.refused, server.seen) == ([], [])


def test_streams_tunnels_and_websockets_pass_as_they_come(place, server):
    at = f"127.0.0.1:{server.port}"
    streaming = place.program(f"{CURL} -N --noproxy '' {at}/stream", domains=[at])
    outputs = []
    run(streaming, lambda out, _: (outputs.append(out), server.may_go_on.set()))
    assert outputs == ["first\n", "first\nsecond\n"]

    upgrade = "HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nping\n"
    answers = raw(
        place,
        f"GET http://{at}/ {upgrade}",
        f"CONNECT {at} HTTP/1.1\r\nHost: {at}\r\n\r\nGET / {upgrade}",
        "nonsense\r\n\r\n",
        f"GET http://user@{at}/ HTTP/1.1\r\nHost: x\r\n\r\n",
        domains=[at],
    )
    assert answers == ["101 ping", "200 ping", "400 proxy.", "400 proxy."]


def test_it_goes_out_by_the_users_proxy_whose_login_stays_outside(place, server, monkeypatch):
    resolve_to_loopback(monkeypatch)
    url = f"http://me:p%40ss@127.0.0.1:{server.port}"
    place.env |= {"HTTPS_PROXY": url, "http_proxy": url, "NO_PROXY": ".direct.test"}
    get = "GET http://{}/a?b HTTP/1.1\r\nHost: other.test\r\n\r\n".format

    answers = raw(
        place,
        get("far.test") + get("second.example"),
        "CONNECT far.test:443 HTTP/1.1\r\nHost: far.test\r\n\r\nping\n",
        get("a.direct.test"),
        get("unlisted.example"),
        domains=["*.test"],
    )

    assert [each.split()[0] for each in answers] == ["200", "200", "502", "403"]
    lines = ["GET http://far.test:80/a?b HTTP/1.1", "CONNECT far.test:443 HTTP/1.1"]
    assert [line for line, _ in server.seen] == lines
    assert server.seen[0][1]["Host"] == "far.test"
    assert {headers["Proxy-Authorization"] for _, headers in server.seen} == {"Basic bWU6cEBzcw=="}
    assert "p%40ss" not in place.run("env; cat /proc/1/environ", domains=["*.test"]).out
