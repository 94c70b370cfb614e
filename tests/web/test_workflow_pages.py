"""What the pages say of workflows and their settings."""

import html
import re

import pytest

from support.box import Box, write
from support.web.server import serving
from support.web.workflows import install_flows


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("workflows").resolve(), tools, template)
    install_flows(box)
    box.settings(
        {
            "workflows/bad.yaml": "description: Oops\ncall: {uses: process:edti, agent: a}\n",
            "workflows/banned.yaml": {"call": {"uses": "process:p", "agent": "a"}},
            "workflows/outer.yaml": {
                "input": {"params": {"task": {}}},
                "steps": [
                    {"node": "s", "uses": "workflow:say", "with": {"words": "${param.task}"}}
                ],
            },
        }
    )
    box.commit(
        {
            ".agister/blocks.yaml": {"blocks": [{"ref": "workflow:banned", "reason": "too dear"}]},
            ".agister/workflows/w.yaml": "# ours\ntimeout: 7m\n",
        }
    )
    box.git("init", "-q", other := box.root / "other")
    write(other, {".agister/workflows/theirs.yaml": {"steps": [{"node": "n", "run": "true"}]}})
    with serving(box, "--dir", box.repo, "--dir", other) as running:
        yield running


def words(server, path, **query):
    response = server.pages.get(path, params=query)
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def test_the_list_marks_what_cannot_run_and_says_where_to_mend_it(server):
    said = words(server, "/workflows")
    assert re.search(r"bad Oops .*? broken home banned .*?too dear.*? blocked home", said)
    assert re.search(r"workflows/bad\.yaml:2 call\.uses .*? Fix: did you mean .?edit", said)


def test_each_served_directory_has_its_own_workflows_and_no_other_is_shown(server):
    assert "theirs" not in words(server, "/workflows")
    assert "theirs" in words(server, "/workflows", dir=str(server.box.root / "other"))
    for path in ("/workflows", "/workflows/w"):
        assert server.pages.get(path, params={"dir": str(server.box.notes)}).status_code == 403
    assert server.pages.get("/workflows/theirs").status_code == 404


@pytest.mark.parametrize(("name", "why"), [("bad", "edti"), ("banned", "too dear")])
def test_a_workflow_that_cannot_run_says_why_and_has_no_form(server, name, why):
    said = words(server, f"/workflows/{name}")
    assert why in said
    assert "Start run" not in said


def test_each_field_has_its_layer_file_and_line_and_a_prompt_its_text(server):
    said = words(server, "/workflows/w")
    assert "timeout 7m repository w.yaml:2" in said
    assert "call.agent a home w.yaml:5" in said
    assert "prompts/p.md Do the work." in said


def test_each_field_within_steps_has_its_own_line(server):
    lines = next(server.box.home.rglob("workflows/shapes.yaml")).read_text().splitlines()
    said = words(server, "/workflows/shapes")
    for field, value, source in [
        ("steps[0]. run", "git ls-files", "node: list"),
        ("steps[1].parallel.steps[1]. ask", "What is wrong?", "node: right"),
        ("steps[2].for_each.steps[0]. with.words", "${item}", "node: inner"),
        ("steps[3]. repeat.max", "3", "max: 3"),
        ("steps[4].branch[1].steps[0]. run", "echo few", "node: few"),
    ]:
        line = next(number for number, text in enumerate(lines, 1) if source in text)
        assert f"{field} {value} home shapes.yaml:{line} " in said
    assert re.search(r"steps\[0\]\. run cat home say\.yaml:\d", said)  # of the workflow within
    steps = server.api.get("/workflows/shapes").json()["documents"][0]["fields"]["steps"]
    assert (len(steps["value"]), steps["inner"]["steps[3].repeat.max"]["value"]) == (5, 3)


def test_the_graph_has_every_kind_of_step_in_order(server):
    drawn = [
        "list command reads git ls-files",
        "look in parallel; all must complete left reads p on a",
        "for each item in steps.list.output.lines inner workflow say say command",
        "repeat at most 3 times only if loop.number < 3 edit writes edit on a",
        "until loop.number > 1",
        "if len(steps.list.output.lines) > 10 ok waits for approval Is it too much? otherwise few",
    ]
    assert re.search(".*".join(map(re.escape, drawn)), words(server, "/workflows/shapes"))


def test_the_form_says_whether_a_run_writes_or_costs(server):
    assert re.search("changes files.*may cost money", words(server, "/workflows/shapes"))
    assert re.search("only reads.*calls no agent", words(server, "/workflows/say"))


def test_a_param_that_a_child_reads_as_a_file_can_be_given_as_text(server):
    assert 'name="text.task"' in server.pages.get("/workflows/outer").text
    assert 'name="text.tone"' not in server.pages.get("/workflows/say").text
