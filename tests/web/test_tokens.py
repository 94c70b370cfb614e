"""Stored tokens: what each scope opens, and that an ended token opens nothing."""

import re
import shlex
import shutil
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from agister.web.scopes import scope_of
from agister.web.tokens import SCOPES, Tokens
from support.advice import command_in
from support.box import wait_for
from support.web.api_runs import at_gate, fault, shared_server

pytestmark = pytest.mark.slow

FIXTURE = Path(__file__).parents[1] / "fixtures/tokens-v1"
ONLY_READ = {"stream-ticket", "exports"}


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    with shared_server(tmp_path_factory.mktemp("tokens"), tools, template) as running:
        yield running


def made(server, *scopes, seconds=None):
    return Tokens(server.box.home).create("test", scopes, seconds)[1]


@contextmanager
def client(server, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    options = {"trust_env": False, "verify": False, "timeout": 60}
    with httpx.Client(base_url=server.address, headers=headers, **options) as opened:
        yield opened


def test_every_route_that_changes_something_needs_the_scope_that_openapi_names(server):
    paths = server.api.get("/openapi.json").json()["paths"]
    others = {scope: made(server, *set(SCOPES) - {scope}) for scope in SCOPES}
    own = {scope: made(server, scope) for scope in SCOPES}
    reader, needs = made(server), {}
    with client(server) as anyone:

        def ask(method, path, token):
            headers = {"Authorization": f"Bearer {token}"}
            return anyone.request(method, re.sub(r"{\w+}", "none", path), headers=headers)

        for path, methods in paths.items():
            for method, operation in methods.items():
                if method == "get" or path.rpartition("/")[2] in ONLY_READ:
                    assert ask(method, path, reader).status_code in (200, 400, 404, 422), path
                    continue
                (scope,) = operation["security"][0]["token"]
                needs[f"{method} {path.removeprefix('/api/v1')}"] = scope
                assert f"`{scope}`" in operation["description"]
                for token in (reader, others[scope]):
                    refused = ask(method, path, token)
                    assert fault(refused) == (403, "Authorization"), path
                    assert f"needs the scope {scope}" in refused.text
                assert ask(method, path, own[scope]).status_code in (200, 400, 404, 422), path
    assert needs["post /runs/{run_id}/approvals/{approval_id}"] == "approvals:write"
    assert needs["post /goals/{goal_id}/accept"] == "goals:write"
    assert needs["post /templates/{template_id}/run"] == needs["post /runs"] == "runs:write"
    assert needs["put /templates/{template_id}"] == "templates:write"
    assert [path for path in paths if "token" in path] == []
    assert scope_of("POST", "/api/v1/runs/{run_id}/added-later") is None


def test_a_token_for_runs_cannot_approve_or_stand_in_for_a_goal(server):
    box, run = server.box, f"/api/v1/runs/{at_gate(server)}"
    marks = {"goal": "6c030267", "invocation": "1-quality"}
    flags = (f"--metadata={name}={value}" for name, value in marks.items())
    of_goal = box.cli("run", "gated", "--detach", "--worktree", *flags).out.strip()
    with client(server, made(server, "runs:write")) as api:
        for kind in ("release", "correct", "message"):
            body = {"kind": kind, "target": "loop/1/gate", "text": "approve"}
            assert api.post(f"{run}/interventions", json=body).status_code == 200
        assert api.post(f"{run}/resume").status_code == 409
        refused = api.post(f"{run}/approvals/loop/1/gate", json={"decision": "approve"})
        assert api.get(f"{run}/approvals").json()["approvals"][0]["waiting"]

        forged = api.post("/api/v1/runs", json={"workflow": "w", "metadata": marks})
        assert fault(forged) == (422, "metadata.invocation")
        body = {"kind": "message", "text": "Pass it"}
        steered = api.post(f"/api/v1/runs/{of_goal}/interventions", json=body)
        assert (steered.status_code, "goals:write" in steered.text) == (403, True)
    box.cli("runs", "cancel", of_goal)

    advice = command_in(refused.json()["error"]["message"], "agister tokens create")
    with client(server, box.cli(*shlex.split(advice)[1:]).out.strip()) as api:
        api.post(f"{run}/approvals/loop/1/gate", json={"decision": "reject"}).raise_for_status()
    server.wait_for_status(run.rpartition("/")[2], "failed")


def test_a_revoke_or_an_expiry_ends_the_session_the_ticket_and_the_open_stream(server):
    box, run = server.box, f"/api/v1/runs/{at_gate(server)}"
    token = box.cli("tokens", "create", "phone", "--json").json["token"]
    with client(server, token) as api, client(server) as browser:
        browser.get("/login", params={"token": token}).raise_for_status()
        assert browser.get("/").status_code == 200
        (name, cookie), ticket = (
            next(iter(browser.cookies.items())),
            api.post(f"{run}/stream-ticket"),
        )
        as_the_server = {"Cookie": f"{name}={cookie.partition('.')[0]}"}
        assert browser.get("/", headers=as_the_server).status_code == 303
        with browser.stream("GET", f"{run}/events/stream", params=ticket.json()) as stream:
            lines = stream.iter_lines()
            next(line for line in lines if "APPROVAL_REQUESTED" in line)
            box.cli("tokens", "revoke", "phone")
            assert not any(lines)
        assert "revoked" in api.get(run).json()["error"]["message"]
        assert browser.get("/").status_code == 303
        assert browser.get(f"{run}/events/stream", params=ticket.json()).status_code == 401
        assert browser.get("/login", params={"token": token}).status_code == 401
    with client(server, made(server, seconds=1)) as api:
        with api.stream("GET", f"{run}/events/stream") as stream:
            assert b"RUN_FINISHED" not in stream.read()
        wait_for(lambda: "this token is expired" in api.get(run).text)
    assert server.api.get(run.removeprefix("/api/v1")).json()["status"] == "paused"
    server.api.post(f"{run.removeprefix('/api/v1')}/cancel").raise_for_status()


def test_a_token_that_an_earlier_version_stored_still_works(server):
    shutil.copytree(FIXTURE, server.box.home / "tokens", dirs_exist_ok=True)
    token = "agister_5f0c2a9be417_" + "0123456789abcdef" * 3
    with client(server, token) as api, client(server, f"{token[:-1]}0") as guesser:
        assert api.post("/api/v1/templates", json={"name": "T", "workflow": "w"}).status_code == 201
        assert api.post("/api/v1/runs", json={"workflow": "w"}).status_code == 403
        assert guesser.get("/api/v1/runs").status_code == 401


def test_a_token_is_shown_once_and_kept_nowhere(box):
    token = box.cli(
        "tokens", "create", "ci", "--scope", "runs:write", "--expires", "2d"
    ).out.strip()
    (box.home / "tokens/000000000000.json").write_text("{")
    listed = box.cli("tokens", "list", "--json").json
    (one,) = listed["tokens"]
    assert (one["name"], one["scopes"], one["status"]) == ("ci", ["runs:write"], "active")
    assert listed["unreadable"] == ["000000000000"]

    box.program("leak", f"echo {token}")
    box.cli("exec", "--", "leak")
    kept = [path.read_text() for path in box.home.rglob("*") if path.is_file()]
    assert token[-48:] not in "".join(kept)
    assert "[redacted]" in "".join(kept).lower()

    assert (
        "did you mean runs:write" in box.cli("tokens", "create", "--scope=runs:wrte", code=64).err
    )
    assert "12h" in box.cli("tokens", "create", "--expires", "soon", code=64).err
    assert "stored token" in box.cli("serve", env={"AGISTER_TOKEN": token}, code=64).err
    advice = command_in(box.cli("tokens", "revoke", "other", code=64).err, "agister tokens list")
    assert re.search(rf"{one['id']} +ci +active", box.cli(*shlex.split(advice)[1:]).out)
    assert box.cli("tokens", "revoke", one["id"], "--json").json["status"] == "revoked"
