"""Each role's generated run, and what is taken from it."""

import asyncio
import os

import pytest

from agister.common.errors import RunError
from agister.delivery.goals.config import goal_settings
from agister.delivery.goals.model import Goal, Invocation, Round
from agister.delivery.goals.runs import requests
from agister.delivery.goals.runs.prompts import schema_of
from agister.delivery.goals.runs.results import apply_result
from agister.engine.runner import Runner
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.runtimes import schemas
from support.delivery.goals import PASS, PLAN, fail, in_round, set_up_goals, work

REQUEST = "Keep ${param.goal} and ${nothing} as they are."


class Stage:
    def __init__(self, box):
        self.box, head, repo = box, box.git("rev-parse", "HEAD"), str(box.repo)
        self.round = Round(number=1, kind="request", request=REQUEST, started="", base=head)
        names = dict.fromkeys(("goal_id", "title", "created", "target", "branch"), "g")
        places = dict.fromkeys(("directory", "repository", "worktree"), repo)
        self.goal = Goal(request=REQUEST, rounds=[self.round], **names, **places)

    def run(self, status, on="enter", index=0):
        settings, skill = goal_settings(self.box.repo, self.box.home), None
        if on == "verify":
            request = requests.verify_request(self.goal, settings, self.box.repo, {}, {})
        else:
            binding = settings.bindings_at(status, on)[index]
            request = requests.binding_request(self.goal, settings, binding, status, on, {})
            skill = binding.skill
        runner = Runner(request, self.box.home)
        record = asyncio.run(runner.run())
        run = RunFolder.find(Store(self.box.home), record.run_id)
        return Invocation(key="k", status=status, on=on, skill=skill), run

    def take(self, *place):
        invocation, run = self.run(*place)
        assert run.record.calls, run.record.result.error
        apply_result(self.goal, invocation, run)
        return run


@pytest.fixture
def stage(box, monkeypatch):
    for name in list(os.environ):
        if not name.startswith(("PYTEST", "COV")):
            monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    return Stage(box)


def first_message(run):
    return run.text(run.record.calls[0].turns[0].message)


def kinds(run):
    return [turn.kind for turn in run.record.calls[0].turns]


def test_plans_are_independent_and_implement_accounts_for_them_all(box, stage):
    second = {"when": "method of quality", "answer": {"summary": "", "checklist": ["Test it."]}}
    partial = {"summary": "", "items": {"plan.1": {"outcome": "done", "evidence": "x"}}}
    planners = [{"skill": skill, "agent": "player"} for skill in ("plan", "quality")]
    script = {"plan": [PLAN, second], "implement": [{"answer": partial}, work({"a.txt": "a"})]}
    set_up_goals(box, script, bindings={"plan": {"enter": planners}})

    stage.take("plan")
    told = first_message(stage.take("plan", "enter", 1))
    run = stage.take("implement")

    assert REQUEST in told
    assert "Do it." not in told
    assert kinds(run) == ["first", "output_repair"]
    accounted = [(item.id, item.text, item.outcome) for item in stage.round.checklist]
    assert accounted == [("plan.1", "Do it.", "done"), ("quality.1", "Test it.", "done")]
    assert box.git("status", "--short") == "?? a.txt"
    for role in ("plan", "implement", "quality"):
        assert schemas.strict(schema_of(role, stage.goal, "c"))


def test_a_verdict_counts_only_for_its_goal_round_and_commit(box, stage):
    when = {"when": in_round(1)}
    wrong = [{"answer": PASS["answer"] | {name: 9}} for name in ("goal", "round", "commit")]
    script = {"quality": [PASS, wrong[2] | when, fail("Wrong", **when)], "governance": wrong}
    set_up_goals(box, script)
    stage.round.commit = box.commit({"a.txt": "NEW LINE\n"})

    invocation, run = stage.run("quality")
    apply_result(stage.goal, invocation, run)
    apply_result(stage.goal, invocation, run)
    _, misaddressed = stage.run("governance")

    (verdict,) = stage.round.verdicts
    assert (verdict.passed, verdict.commit) == (False, stage.round.commit)
    assert "+NEW LINE" in first_message(run)
    assert kinds(misaddressed) == ["first", "output_repair", "output_repair"]
    assert misaddressed.record.result.error.kind == "invalid_output"
    stage.round.commit = box.commit({"a.txt": "other\n"})
    with pytest.raises(RunError, match="does not count"):
        apply_result(stage.goal, invocation, run)


def test_a_verdict_that_contradicts_itself_fails(box, stage):
    passing = fail("Leaks")["answer"] | {"verdict": "pass"}
    failing = {"summary": "Too risky.", "verdict": "fail", "findings": []}
    set_up_goals(box, {"quality": [{"answer": passing}], "governance": [{"answer": failing}]})
    stage.round.commit = stage.round.base

    stage.take("quality")
    stage.take("governance")

    found = [(v.passed, v.findings[0].title) for v in stage.round.verdicts]
    assert found == [(False, "Leaks"), (False, "Too risky.")]


def test_verification_finds_failures_and_protected_files(box, stage):
    verify = {"env": {"WORD": "broken"}, "protect": ["tests/"]}
    set_up_goals(box, check='echo "$WORD"; false', verify=verify)
    stage.round.commit = box.commit({"tests/t.txt": "x", "a.txt": "a"})

    stage.take("implement", "verify")

    protected, failed = stage.round.verdicts[0].findings
    assert (protected.evidence, failed.evidence) == ("tests/t.txt", "broken\n")


def test_work_that_still_fails_after_its_own_repairs_is_a_result(box, stage):
    script = {"implement": [work({"a.txt": "1"}), work({"a.txt": "2"})]}
    set_up_goals(box, script, check="false", verify={"max_attempts": 2, "baseline": True})
    stage.take("plan")

    run = stage.take("implement")

    assert kinds(run) == ["first", "verification_repair"]
    assert stage.round.checklist[0].outcome == "done"


def test_check_lists_every_problem_of_goals_yaml_with_its_line(box):
    set_up_goals(box)
    text = """
        agent_subpath: ../out
        copy: [/absolute]
        roles: {quality: {tools: {require: [repository.write]}}}
        bindings:
          qualty: {}
          done: {enter: [{skill: plan, agent: player}]}
          plan:
            exit:
              - {skill: absent, agent: player}
              - {skill: plan, agent: nobody}
              - {skill: plan, agent: player}
    """
    box.files({".agister/goals.yaml": text})

    problems = box.cli("check", "--json", code=None).json["problems"]

    assert {problem["file"] for problem in problems} == {str(box.repo / ".agister/goals.yaml")}
    assert [problem["line"] for problem in problems] == [1, 2, 3, 5, 6, 9, 10, 11]
