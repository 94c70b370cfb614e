"""A template's revision, a change of some of its fields, and its problems."""

import html
import importlib.util

import pytest

from agister.operations.scope import Scope
from agister.operations.templates.model import Template
from agister.operations.templates.problems import with_problems
from agister.record.store import Store
from support.box import Box
from support.web.api_runs import fault
from support.web.server import serving
from support.web.workflows import install_flows

SAY = {"name": "Say", "workflow": "say", "text": {"words": "hi"}}
ASK = {"name": "Ask", "topic": "Why?", "agents": {"*": "a"}}


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("checks").resolve(), tools, template)
    install_flows(box)
    members = [{"name": "ann", "role": "chair", "agent": "a"}]
    box.settings(
        {
            "councils/board.yaml": {"members": members},
            "workflows/bad.yaml": "call: {uses: process:edti, agent: a}\n",
        }
    )
    with serving(box) as running:
        yield running


def save(server, body):
    saved = server.api.post("/templates", json=body)
    assert saved.status_code == 201, saved.text
    return f"/templates/{saved.json()['id']}", saved.json()


def test_nothing_is_done_on_a_revision_that_is_out_of_date(server):
    path, first = save(server, SAY)
    seen, change = f"?revision={first['revision']}", {"set": {"label": "new"}}
    second = server.api.patch(path + seen, json=change).json()
    assert server.api.patch(path + seen, json=change).json() == second  # sent again
    for refused in (
        server.api.patch(path + seen, json={"set": {"name": "Mine"}}),
        server.api.put(path + seen, json=SAY),
        server.api.put(path, json=SAY | {"revision": first["revision"]}),
        server.api.post(f"{path}/run{seen}"),
        server.api.delete(path + seen),
    ):
        assert fault(refused) == (409, "revision")
    assert server.api.get(path).json() == second

    released = ("id", "variables", "status", "problem")
    sent_back = {name: value for name, value in second.items() if name not in released}
    third = server.api.put(path, json=sent_back | {"name": "Back"}).json()
    assert server.api.delete(f"{path}?revision={third['revision']}").status_code == 204


def test_a_change_sets_and_unsets_fields_and_entries(server):
    path, saved = save(server, SAY | {"label": "x", "params": {"tone": "dry", "a.b": 1}})
    change = {"set": {"params.also": [None], "tags": ["t"]}, "unset": ["label", "params.a.b"]}
    changed = server.api.patch(path, json=change).json()
    assert changed["params"] == {"tone": "dry", "also": [None]}
    assert (changed["label"], changed["tags"], changed["text"]) == (None, ["t"], saved["text"])
    for field, value in {"lable": "", "label.x": "", "size": "3", "name": "", "id": "x"}.items():
        assert fault(server.api.patch(path, json={"set": {field: value}})) == (422, field)
    for field in ("name", "workflow"):
        assert fault(server.api.patch(path, json={"unset": [field]})) == (422, field)
    assert server.api.get(path).json() == changed


@pytest.mark.parametrize(
    ("body", "field", "fix", "stops_run"),
    [
        (SAY | {"workflow": "sya"}, "workflow", "say", True),
        ({"name": "Bad", "workflow": "bad"}, "workflow", "edit", True),
        (SAY | {"params": {"tnoe": "{{x}}"}}, "params.tnoe", "did you mean tone?", True),
        (SAY | {"text": {}}, "params.words", "{{words}}", True),
        (SAY | {"agents": {"*": "defualt"}}, "agents.*", "default", True),
        ({"name": "N", "workflow": "shapes", "agents": {"lfet": "a"}}, "agents.lfet", "left", True),
        (SAY | {"dir": "/"}, "dir", "correct the directory", True),
        (SAY | {"timeout": "soon"}, "timeout", "90s", True),
        (SAY | {"rewind": True}, "rewind", "change rewind", True),
        (SAY | {"reuse": "no-such-run"}, "reuse", "", True),
        (ASK | {"council_id": "baord"}, "council_id", "board", True),
        (ASK | {"council_id": "board", "agents": {"anne": "a"}}, "agents.anne", "ann?", True),
        (ASK | {"agents": {"*": "a", "critik": "a"}}, "agents.critik", "critic?", True),
        (ASK | {"mode": "reserch"}, "mode", "research", True),
        (ASK | {"outputs": ["html", "pfd"]}, "outputs", "pdf", True),
        (ASK | {"guardrails": {"max_call": 3}}, "guardrails.max_call", "max_calls", True),
        (SAY | {"label": "{{my topic}}"}, "label", "{{my_topic}}", False),
        (SAY | {"tags": ["{{topic}"]}, "tags", "{{my_topic}}", False),
        (SAY | {"params": {"also": [{"k": "{topic}}"}]}}, "params.also", "{{my_topic}}", False),
        (SAY | {"metadata": {"{{key}}": "v"}}, "metadata.{{key}}", "the name itself", False),
        (SAY | {"label": "{{topic}}", "tags": ["{{topci}}"]}, "tags", "spell them alike", False),
    ],
)
def test_a_problem_is_told_with_its_fix_wherever_the_template_shows(
    server, body, field, fix, stops_run
):
    path, saved = save(server, body)
    [problem] = saved["problems"]
    assert (saved["status"], saved["problem"]) == ("ok", None)
    assert (problem["field"], problem["stops_run"]) == (field, stops_run)
    assert fix in problem["fix"]
    assert saved in server.api.get("/templates").json()["templates"]
    for page in (path, "/templates"):
        said = html.unescape(server.pages.get(page).text)
        assert problem["message"] in said
        assert problem["fix"] in said
    server.api.delete(path)


@pytest.mark.parametrize(
    "body",
    [
        SAY | {"label": '{{file1}} {{file2}} {{to_a}} {{to_b}} {"a": {"b": 1}} {{{x}}}'},
        SAY | {"dir": "{{dir}}", "workflow": "only_there", "timeout": "{{n}}m"},
        SAY | {"workflow": "{{which}}", "agents": {"*": "{{who}}"}, "reuse": "{{run}}"},
        ASK | {"mode": "{{m}}", "outputs": ["{{f}}"], "guardrails": {"timeout": "{{t}}"}},
        ASK | {"council_id": "board", "agents": {"ann": "a"}, "description": "More"},
        ASK | {"agents": {"*": "{{who}}"}, "council_id": "{{which}}"},
    ],
)
def test_a_sound_template_has_no_problem(server, body):
    assert save(server, body)[1]["problems"] == []


def test_an_output_whose_extra_is_missing_is_a_problem(server, monkeypatch):
    def without_typst(name):
        return None if name == "typst" else importlib.util.find_spec(name)

    monkeypatch.setattr("agister.deliverables.formats.find_spec", without_typst)
    scope = Scope(Store(server.box.home), (server.box.repo,))
    [checked] = with_problems(scope, [Template(id="a" * 12, outputs=["pdf"], **ASK)])
    [problem] = checked.problems
    assert (problem.field, problem.message) == ("outputs", "pdf needs the `documents` extra")
    assert "choose another format" in problem.fix
