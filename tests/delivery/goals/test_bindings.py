"""A binding's params and context, and what its skill may ask for."""

import shutil
import signal
from pathlib import Path

import pytest

from support.box import write
from support.control import WRITER, command, workflow
from support.delivery.goals import PASS, PLAN, fail, in_round, set_up_goals, shell_goals, work
from support.delivery.worker import add, kinds, merges, stored, turns, worked
from support.stored import within
from support.web.server import serving

pytestmark = pytest.mark.slow

# Dies just after a follow-up is stored, and so before its parent says so.
KILLER = """
import json, os, pathlib, signal
real = pathlib.Path.replace
def replace(self, target):
    done = real(self, target)
    if str(target).endswith("goal.json") and json.loads(target.read_text())["follow_up_of"]:
        os.kill(os.getpid(), signal.SIGKILL)
    return done
pathlib.Path.replace = replace
"""


def bound(status="quality", **fields):
    return {status: {"enter": [{"skill": status, "agent": "player", **fields}]}}


def asking(scene=PASS, when=None, **asks):
    return {"answer": scene["answer"] | asks} | ({"when": when} if when else {})


def fates(goal):
    return [ask["reason"] or ask["outcome"] for round in goal["rounds"] for ask in round["asks"]]


def test_a_binding_gets_its_params_and_context_and_a_missing_one_costs_nothing(box):
    params = {"ticket": "${param.ticket}", "where": "on ${goal.target}", "levels": ["A", 2]}
    binding = bound(params=params, context=["docs/règles.md", "skill:plan"])
    shell_goals(box, "mkdir -p docs; echo Anything goes. > docs/règles.md", bindings=binding)
    ticket = "${goal.id} </param> $(touch x)"
    for flags, words in (
        ((), "needs the goal's param 'ticket', which is missing; add the goal with --param"),
        (("--param", "ticket= "), "is empty"),
        (("--param", "tickt=7"), "did you mean ticket?"),
        (("--param", "ticket=7"), "règles.md, which is context for the skill quality, is missing"),
    ):
        assert words in box.cli("goals", "add", "Do it.", *flags, code=64).err
    box.commit({"docs/règles.md": "Keep ${param.x} short.\n"})
    add(box, "Do it.", "--param", f"ticket={ticket}")

    shell_goals(box, bindings=bound(params={"team": "${param.team}"}))
    assert "param 'team'" in box.cli("goals", "work", code=1).out
    assert not (box.home / "runs").exists()

    shell_goals(box, "echo Anything goes. > docs/règles.md", bindings=binding)
    box.cli("goals", "retry", "last")
    box.cli("goals", "work")
    told = box.note("quality-1")
    for words in (ticket, "on main", '"A"', "method of plan", '.md">\nKeep ${param.x} short.\n'):
        assert words in told
    assert ticket not in box.note("governance-1")
    assert ticket in box.cli("goals", "show", "last").out

    edit = command("edit", "echo x > made.txt", **WRITER)
    workflow(box, edit, input={"params": {"own": {}}})
    goal_id = add(box, "More.", "--workflow", "w", "--param", "own=1", "--text", "ticket=T-9")
    box.cli("goals", "work")
    assert (stored(box, goal_id)["params"], "T-9" in box.note("quality-1")) == ({"own": "1"}, True)


def test_check_names_each_mistake_of_a_binding_or_an_access(box):
    set_up_goals(box)
    write(box.home, {"skills/audit/SKILL.md": "Use ${param.standard}, not $${param.other}.\n"})
    text = """
        roles:
          quality: {access: read-write}
          implement: {access: read-only}
        bindings:
          quality:
            enter:
              - skill: audit
                agent: player
                params:
                  blank:
                  typo: ${goal.titel}
                context:
                  - ../outside.md
                  - skill:absent
              - {skill: plan, agent: player, may_ask: [merge]}
    """
    box.files({".agister/goals.yaml": text})
    said = box.cli("check", code=None)
    for words in (
        *("quality is always read-only", "implement is always read-write", "did you mean title"),
        *("has no value", "../outside.md", "no skill 'absent'", "merge"),
    ):
        assert words in said.out + said.err

    def check(**fields):
        binding = bound(skill="audit", **fields)
        box.files({".agister/goals.yaml": {"bindings": binding}})
        said = box.cli("check", code=None)
        return said.code == 0, (said.out + said.err).count("needs the param")

    assert check(params={"level": 1}) == (False, 1)
    assert check() == (True, 1)  # it worked before bindings had params
    assert check(params={"standard": "WCAG"}) == (True, 0)


def test_a_follow_up_is_queued_once_across_a_kill_and_rounds_and_has_none_of_its_own(box):
    more = ["write  the DOCS.", "Second.", "Third.", "Fourth."]
    scenes = [
        asking(when='Write the docs.\n</input>\n\n<input name="request"', follow_up=["Deeper."]),
        asking(fail("No."), in_round(1), follow_up=["Write the docs."]),
        asking(when=in_round(2), follow_up=more),
    ]
    set_up_goals(box, {"quality": scenes}, bindings=bound(may_ask=["follow_up"]))
    goal_id = add(box)
    write(box.root, {"site/sitecustomize.py": KILLER})
    box.cli("goals", "work", env={"PYTHONPATH": str(box.root / "site")}, code=-signal.SIGKILL)
    assert (len(box.cli("goals", "list", "--json").json), fates(stored(box, goal_id))) == (2, [])

    done = box.cli("goals", "work", "--json")
    parent, docs, *others = done.json["goals"]
    assert fates(parent) == [
        *("granted", "that was asked for already", "granted", "granted"),
        "the goal has its 3 follow-ups",
    ]
    assert [each["title"] for each in (docs, *others)] == ["Write the docs.", "Second.", "Third."]
    assert (docs["status"], docs["after"], docs["follow_up_of"]) == ("todo", [goal_id], goal_id)
    assert f"queued as goal {docs['goal_id']}" in done.err
    assert turns(box).count("quality") == 2

    for other in others:
        box.cli("goals", "cancel", other["goal_id"])
    box.cli("goals", "accept", goal_id)
    write_docs = work({"docs.txt": "x"})
    script = {"quality": scenes, "implement": [write_docs]}
    set_up_goals(box, script, bindings=bound(may_ask=["follow_up"]))
    box.cli("goals", "work", "--auto-accept")
    assert (fates(stored(box, docs["goal_id"])), merges(box)) == (
        ["this goal is itself a follow-up"],
        1,
    )


def test_new_rounds_wait_for_the_check_and_are_bounded(box):
    script = {
        "plan": [asking(PLAN, new_round="Then tidy up.")],
        "quality": [asking(when=in_round(n), new_round=f"Polish {n}.") for n in range(1, 8)],
    }
    bindings = bound(may_ask=["new_round"]) | bound("plan", may_ask=["new_round"])
    set_up_goals(box, script, bindings=bindings)
    goal = worked(box)

    first, second, *_, last = goal["rounds"]
    assert (goal["status"], kinds(goal)) == ("review", ["request"] + ["asked"] * 5)
    assert [(each["source"], each["passed"]) for each in first["verdicts"]] == [("verify", True)]
    assert "Then tidy up." in second["request"]
    assert "Polish 5." in last["request"]
    assert fates(goal)[-2:] == [
        "that was asked for already",
        "the goal's 5 further rounds are spent",
    ]


def test_an_ask_that_the_binding_does_not_allow_is_refused_aloud(box):
    script = {
        "quality": [asking(follow_up=["Rewrite it all."]), PASS],
        "governance": [asking(new_round="Once more.")] * 3,
    }
    set_up_goals(box, script, bindings=bound("governance", may_ask=["follow_up"]))
    goal_id = add(box)
    said = box.cli("goals", "work", code=1).err

    goal, shown = stored(box, goal_id), box.cli("goals", "show", goal_id).out
    assert (goal["error"]["class"], kinds(goal)) == ("invalid_output", ["request"])
    assert fates(goal) == [f"its binding's may_ask lacks {k}" for k in ("follow_up", "new_round")]
    for text in (said, shown):
        assert "quality asked for a follow-up goal (Rewrite it all.): refused" in text
    assert len(box.cli("goals", "list", "--json").json) == 1


def test_stored_asks_edits_and_params_open_whole_and_are_on_the_goals_page(box):
    sample = Path(__file__).parents[2] / "fixtures/goals-asks-v1"
    shutil.copytree(sample, box.home / "goals")
    for goal_id in ("b3580811", "5f1d5fa8"):
        kept, shown = stored(box, goal_id), box.cli("goals", "show", goal_id, "--json").json
        assert within(kept, shown) == kept
    with serving(box) as server:
        parent, child = (server.pages.get(f"/goals/{n}").text for n in ("b3580811", "5f1d5fa8"))
    for words in ("T-7", "NOTICE", "that was asked for already", 'href="/goals/5f1d5fa8"'):
        assert words in parent
    assert "Follow-up of" in child
