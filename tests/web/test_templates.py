"""Saved set-ups with variables, through the API."""

import shutil
from pathlib import Path

import pytest

from support.box import Box, write
from support.web.api_runs import fault
from support.web.server import serving
from support.web.workflows import install_flows

SAMPLE = Path(__file__).parents[1] / "fixtures/templates-v1/5f0c2a9be417.json"
GREETING = {"name": "../Greet", "workflow": "say", "text": {"words": "{{a}} and {{ b }}, {{a}}"}}


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("templates").resolve(), tools, template)
    install_flows(box)
    with serving(box) as running:
        yield running


@pytest.fixture
def folder(server):
    shutil.rmtree(path := server.box.home / "templates", ignore_errors=True)
    return path


def save(server, **changes):
    saved = server.api.post("/templates", json=GREETING | changes)
    assert saved.status_code == 201, saved.text
    return f"/templates/{saved.json()['id']}"


def test_a_template_is_saved_replaced_and_deleted(server, folder):
    path = save(server, params={"also": [{"{{key}}": "{{c}} {{not one}} ${d}"}]})
    shown = server.api.get(path).json()
    assert (shown["name"], shown["variables"]) == ("../Greet", ["c", "a", "b"])
    assert [file.name for file in folder.glob("*.json")] == [f"{shown['id']}.json"]
    assert server.api.get("/templates").json() == {"templates": [shown]}

    server.api.put(path, json={"name": "Other", "workflow": "{{which}}"})
    shown = server.api.get(path).json()
    assert (shown["name"], shown["variables"], shown["text"]) == ("Other", ["which"], {})

    assert server.api.delete(path).status_code == 204
    assert fault(server.api.put(path, json=GREETING)) == (404, "template_id")
    assert server.api.get("/templates").json() == {"templates": []}


def test_a_run_is_started_in_a_fork(server):
    body = {"workflow": "say", "text": {"words": "hello"}, "worktree": True}
    run_id = server.api.post("/runs", json=body).json()["run_id"]
    assert [fork["name"] for fork in server.wait_for_status(run_id, "completed")["forks"]] == ["."]


def test_values_go_in_once_as_text_and_a_key_starts_one_run(server):
    path, key = save(server), {"Idempotency-Key": "once"}
    body = {"variables": {"a": '{{b}} \\1 ${param.tone} "', "b": "{{a}}"}}
    first, again = (server.api.post(f"{path}/run", json=body, headers=key) for _ in range(2))
    assert first.json()["run_id"] == again.json()["run_id"]
    record = server.wait_for_status(first.json()["run_id"], "completed")
    said = '{{b}} \\1 ${param.tone} " and {{a}}, {{b}} \\1 ${param.tone} "'
    assert record["result"]["output"]["lines"] == [said]

    other = server.api.post(f"{path}/run", json={"variables": {"a": "1", "b": "2"}}, headers=key)
    assert fault(other)[1] == "Idempotency-Key"


@pytest.mark.parametrize(
    ("variables", "field"),
    [({}, "variables.a"), ({"a": ""}, "variables.b"), (dict.fromkeys("abc", ""), "variables.c")],
)
def test_a_missing_or_unknown_variable_is_named(server, variables, field):
    refused = server.api.post(f"{save(server)}/run", json={"variables": variables})
    assert fault(refused) == (422, field)


def test_values_cannot_multiply_without_bound(server):
    path = save(server, text={"words": "{{a}}" * 1000})
    refused = server.api.post(f"{path}/run", json={"variables": {"a": "x" * 20_000}})
    assert fault(refused) == (422, "variables")


def test_the_directory_rule_holds_when_it_runs(server):
    path = save(server, text={"words": "hi"}, dir="{{place}}")
    refused = server.api.post(f"{path}/run", json={"variables": {"place": str(server.box.notes)}})
    assert fault(refused) == (403, "dir")


@pytest.mark.parametrize("change", [{"name": " "}, {"workflow": None}, {"colour": "red"}])
def test_a_template_that_could_never_run_is_not_saved(server, folder, change):
    assert fault(server.api.post("/templates", json=GREETING | change)) == (422, *change)
    assert not list(folder.glob("*.json"))


def test_an_id_is_never_a_path(server, folder):
    save(server)
    shutil.copy(SAMPLE, outside := server.box.home / "outside.json")
    for name in ("..%2Foutside", "%2E%2E%5Coutside", "a%00", "a" * 5000):
        assert server.api.get(f"/templates/{name}").status_code == 404
        assert server.api.delete(f"/templates/{name}").status_code == 404
    assert outside.exists()


def test_the_first_format_opens_beside_a_damaged_and_a_newer_one(server, folder):
    damaged, newer = "a" * 12, "b" * 12
    write(folder, {SAMPLE.name: SAMPLE.read_bytes(), f"{damaged}.json": b'{"format": 1, "na\xff'})
    write(folder, {f"{newer}.json": {"format": 2}})
    listed = server.api.get("/templates").json()["templates"]
    assert [each["status"] for each in listed] == ["ok", "unreadable", "newer"]
    page = server.pages.get("/templates").text
    assert all(words in page for words in ("Greeting", "cannot be read", "upgrade Agister"))

    for name in (damaged, newer):
        assert fault(server.api.post(f"/templates/{name}/run")) == (409, "template_id")
    assert server.api.put(f"/templates/{newer}", json=GREETING).status_code == 409
    assert server.api.delete(f"/templates/{damaged}").status_code == 204

    variables = {"who": "world", "occasion": "fun"}
    started = server.api.post(f"/templates/{SAMPLE.stem}/run", json={"variables": variables})
    request = server.wait_for_status(started.json()["run_id"], "completed")["request"]
    assert request["params"] == {"also": ["world", 2], "words": "Hello, world."}
    assert (request["label"], request["timeout"]) == ("for fun", 600)


def test_a_secret_is_not_shown_and_no_form_can_save_the_mark_over_it(server):
    secret = "ghp_" + "a1B2" * 9
    path = save(server, text={"words": f"use {secret}"})
    page = server.pages.get(path).text
    assert "A secret in this template is hidden" in page
    shown = server.api.get(path).json()["text"]["words"]
    assert fault(server.api.patch(path, json={"set": {"text.words": shown}})) == (422, "text")
    assert server.api.patch(path, json={"set": {"name": "Renamed"}}).status_code == 200
    assert secret in (server.box.home / f"{path[1:]}.json").read_text()
    assert secret not in page + server.api.get(path).text + server.pages.get("/templates").text
