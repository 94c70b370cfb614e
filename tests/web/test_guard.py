"""Who may ask the server, and what it tells a browser."""

import os
import socket

import httpx
import psutil
import pytest

from support.box import Box
from support.web.api_runs import fault
from support.web.server import TOKEN, serving


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    with serving(Box(tmp_path_factory.mktemp("guard").resolve(), tools, template)) as running:
        yield running


@pytest.fixture
def stranger(server):
    with httpx.Client(base_url=server.address, trust_env=False, verify=False) as client:
        yield client


def test_it_listens_only_on_loopback(server):
    sockets = psutil.Process(server.started.process.pid).net_connections()
    assert [s.laddr.ip for s in sockets if s.status == "LISTEN"] == ["127.0.0.1"]


def test_every_call_of_the_api_needs_the_token_and_a_cookie_is_none(server, stranger):
    assert stranger.get(server.link).status_code == 200
    assert TOKEN not in str(stranger.cookies)
    paths = {"/api/v1/openapi.json": ["get"], **server.api.get("/openapi.json").json()["paths"]}
    for path, methods in paths.items():
        for method in methods:
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": TOKEN}):
                asked = stranger.request(
                    method, path.translate({123: "", 125: ""}), headers=headers
                )
                assert fault(asked) == (401, "Authorization"), path
    for path in ("//api/v1/openapi.json", "/static/%2e%2e/api/v1/openapi.json"):
        assert stranger.get(server.address + path).status_code in (303, 401)


def test_a_page_needs_a_sign_in_which_leads_only_to_this_server(server, stranger):
    asked = stranger.get("/runs/x?step=a")
    assert (asked.status_code, asked.headers["location"]) == (303, "/login?next=/runs/x%3Fstep%3Da")
    wrong = stranger.get("/login?token=wrong")
    assert (wrong.status_code, "set-cookie" in wrong.headers) == (401, False)
    right = stranger.get(f"{server.link}&next=//elsewhere.example")
    assert 'id="signed-in" href="/"' in right.text
    assert {"HttpOnly", "SameSite=strict"} <= set(right.headers["set-cookie"].split("; "))
    assert stranger.get("/nowhere").status_code == 404


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Host", "rebound.example"),
        ("Host", "127.0.0.1.rebound.example"),
        ("Origin", "http://elsewhere.example"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ],
)
def test_another_host_or_origin_is_refused_even_with_the_token(server, name, value):
    assert fault(server.api.get("/openapi.json", headers={name: value})) == (403, name)


def test_every_answer_carries_a_strict_policy(server, stranger):
    for response in (stranger.get("/login"), stranger.get("/api/v1/runs"), server.api.get("/no")):
        policy = response.headers["content-security-policy"]
        assert ("default-src 'none'" in policy, "unsafe" in policy) == (True, False)
        assert response.headers["x-content-type-options"] == "nosniff"


def test_a_large_body_is_refused_whether_or_not_it_says_its_size(server):
    body = b'{"workflow": "' + b"x" * 3_000_000 + b'"}'
    for content in (body, iter([body])):
        assert fault(server.api.post("/runs", content=content)) == (413, "body")


def test_a_token_is_made_if_none_is_given_and_a_busy_port_is_named(box):
    with serving(box, env={"AGISTER_TOKEN": None}) as server:
        assert len(server.link.partition("token=")[2]) >= 32
        assert server.api.get("/openapi.json").status_code == 401
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in box.cli("serve", "--port", taken.getsockname()[1], code=64).err


def test_a_misspelt_query_parameter_is_refused(server):
    asked = server.api.get("/runs?stauts=failed")
    assert (fault(asked), "did you mean status?" in asked.text) == ((422, "stauts"), True)


def test_a_template_that_is_sent_back_redacted_keeps_its_secret(server):
    body = {"name": "t", "workflow": "w", "params": {"api_key": "plainsecretvalue99"}}
    made = server.api.post("/templates", json=body).json()
    again = server.api.put(f"/templates/{made['id']}", json=body | {"params": made["params"]})
    assert fault(again) == (422, "params")


def test_a_pipe_is_no_file_param(server):
    values = {"brief": {"source": "file", "path": "${param.brief}"}}
    server.box.one_call(input={"params": {"brief": {}}, "values": values})
    os.mkfifo(server.box.repo / "pipe")
    asked = server.api.post("/runs", json={"workflow": "w", "params": {"brief": "pipe"}})
    assert (asked.status_code, "is a pipe" in asked.text) == (422, True)
