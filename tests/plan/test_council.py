"""Councils as documents and steps, before anything runs."""

import pytest

from agister.common.errors import AgisterError
from agister.engine.project import project_for
from agister.operations.council import council_request
from agister.plan.resolver import Resolver

MEMBERS = [
    {"name": "clerk", "role": "scribe", "agent": "codex"},
    {"name": "ann", "agent": "claude"},
    {"name": "bo", "role": "critic", "agent": "codex"},
]
SETTINGS = {
    "agents/claude.yaml": {"runtime": "claude-code", "fallback": "codex"},
    "agents/codex.yaml": {"runtime": "codex"},
    "verifies/repo.yaml": {"command": "true"},
    "councils/c.yaml": {"members": MEMBERS, "guardrails": {"max_calls": 9, "timeout": "5m"}},
}


def judge(**given):
    return {"node": "judge", "uses": "council:c", "with": {"topic": "Why?", **given}}


def planned(box, topic="Why?", **options):
    request = council_request(box.home, box.repo, topic, **options)
    plan, trace = Resolver(project_for(request, box.home).settings, request.agents).workflow(
        "council"
    )
    assert trace.findings == []
    return plan.steps[0]


def test_check_gives_the_file_and_line_of_each_fault(box):
    box.settings(SETTINGS)
    box.settings(
        {
            "councils/bad.yaml": """
                members:
                  - {name: ann, role: chair, agent: claude}
                  - {name: Ann, role: chair, agent: nobody}
                  - {name: a/b, agent: claude}
                guardrails: {max_calls: 0, debate: {enable: false}}
            """,
            "councils/idle.yaml": {"members": MEMBERS[:1]},
            "workflows/w.yaml": """
                steps:
                  - {node: a, uses: "council:c", agent: claude, with: {topic: x, mode: "${'chat'}"}}
                  - {node: b, uses: "council:c", with: {topic: " "}, if: steps.a.output.singed}
                  - {node: c, uses: "council:d"}
                  - parallel:
                      steps: [{run: "true"}, {uses: "council:c", with: {topic: x, mode: coding}}]
            """,
        }
    )
    problems = box.cli("check", "--json", code=64).json["problems"]

    found = {(p["file"].rpartition("/")[2], p["line"], p["field"]) for p in problems}
    assert {(line, field) for file, line, field in found if file == "bad.yaml"} == {
        *((3, f"members[1].{field}") for field in ("name", "role", "agent")),
        (4, "members[2].name"),
        (5, "guardrails.max_calls"),
        (5, "guardrails.debate.enable"),
    }
    assert {(line, field) for file, line, field in found if file == "w.yaml"} == {
        (2, "steps[0].agent"),
        (2, "steps[0].with.mode"),
        (3, "steps[1].with.topic"),
        (3, "steps[1].if"),
        (4, "steps[2].uses"),
        (6, "steps[3].parallel.steps[1]"),
    }
    assert ("idle.yaml", 2, "members") in found


def test_a_workflow_shows_its_council_and_warns_once(box):
    box.settings(SETTINGS | {"workflows/w.yaml": {"steps": [judge(mode="coding")]}})
    box.files({".agister/councils/c.yaml": {"guardrails": {"debate": {"enabled": False}}}})

    shown = box.cli("workflow", "show", "w").out

    assert "judge: council c in coding mode (clerk, ann, bo)" in shown
    assert "ann (member) on agent claude (claude-code), else agent codex (codex); writer" in shown
    assert "timeout 5m, max_calls 9" in shown
    assert "debate false" in shown
    assert shown.count("beyond tools.allow") == 1
    assert "council c in coding mode" in box.cli("workflow", "show", "w", "--mermaid").out
    tree = box.cli("check", "--tree").out
    assert "─ council:c" in tree
    assert "prompt:council_plan (unused)" not in tree


def test_the_mode_sets_each_tasks_permissions(box):
    box.settings(SETTINGS)
    for mode in ("general", "chat", "research", "coding"):
        step = planned(box, council="c", mode=mode)

        assert (step.name, step.chair, step.scribe) == ("c", "ann", "clerk")
        assert step.guardrails.debate == (mode != "chat")
        assert [seat.debates for seat in step.seats] == [False, True, True]
        for task, call in (pair for seat in step.seats for pair in seat.calls.items()):
            writes = (mode, task) == ("coding", "execute")
            assert (call.writes, bool(call.work.verification)) == (writes, writes)
            if not writes:
                assert ("network" in call.binding.permissions.granted) == (mode == "research")


def test_agents_take_the_seats_in_turn(box):
    box.settings(SETTINGS | {"workflows/council.yaml": {"call": {"uses": "x", "agent": "y"}}})

    def seated(**options):
        step = planned(box, agent=["claude", "codex"], **options)
        return step.name, [f"{s.name} {s.calls['vote'].binding.profile.name}" for s in step.seats]

    own = ["chair claude", "analyst codex", "critic claude", "analyst2 codex"]
    assert seated(size=4) == (None, own)
    assert seated(council="c") == ("c", ["clerk claude", "ann codex", "bo claude"])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"topic": " "}, "topic is empty; say in 1 to 500"),
        ({"topic": "x" * 501}, "limit of 500"),
        ({"description": "x" * 20_001}, "limit of 20,000"),
        ({"mode": "reserch"}, "did you mean .?research"),
        ({"size": 0}, "from 1 to 32"),
        ({"size": 1, "agent": ["claude", "codex"]}, "2 agents for a council of 1"),
        ({"size": 2, "council": "c"}, "not both"),
        ({"council": "d"}, "no council 'd'"),
        ({"agent": "nobody"}, "no agent 'nobody'"),
        ({"outputs": ["rtf"]}, "rtf"),
        ({"guardrails": {"max_calls": 0}}, "max_calls must be at least 1"),
        ({"guardrails": {"max_call": 1}}, "no guardrail 'max_call'"),
        ({"guardrails": {"debate": {"on": True}}}, "takes only enabled"),
        ({"guardrails": {"timeout": "soon"}}, "time limit"),
    ],
)
def test_a_bad_request_is_refused_with_its_limit(box, options, expected):
    box.settings(SETTINGS)
    with pytest.raises(AgisterError, match=expected):
        planned(box, **{"agent": "codex", **options})


def test_a_question_may_be_as_long_as_the_limits(box):
    box.settings(SETTINGS)
    assert planned(box, "x" * 500, description="x" * 20_000, agent="codex").chair == "chair"
