"""The README's own commands, in real projects with hooks, with real Claude Code and Codex."""

import json
import re
import shlex
from pathlib import Path

import pytest

from support.fakes.developer_model import Developer, Work
from support.real.projects import MARK_REFUSAL, MESSAGE_REFUSAL, REFUSED_MARK

README = (Path(__file__).parents[2] / "README.md").read_text()
TASK = "Add the function answer"
ISSUE = "Add the function gated"
HOOKED_GOAL = "Add the function hooked"
BROKEN_GOAL = "Load the local settings"
CONTEST = "Add the function best"


def readme_line(start):
    """The README's first command line that starts so, with its comment."""
    return re.search(rf"(?m)^(?:\$ )?({re.escape(start)}.*)", README)[1]


README_GOAL = shlex.split(readme_line("agister goals add"))[3]


class Implementer:
    """Makes the mistakes of each request, and mends one only when it is told of it."""

    def __init__(self, project, agent):
        self.project, self.agent = project, agent

    def __call__(self, turn):
        if BROKEN_GOAL in turn.text:
            return self.lean_on_an_ignored_file()
        if CONTEST in turn.text:
            return self.add("best", 1)
        if README_GOAL in turn.text:
            return self.add("as_json", "(  \n1)", commit_message="feat: add as_json")
        if HOOKED_GOAL in turn.text:
            return self.displease_the_hooks("hooked", turn)
        if ISSUE in turn.text:
            return self.displease_the_hooks("gated", turn)
        assert TASK in turn.text
        if "test_answer" in turn.messages[-1]:
            return Work([self.write_module("answer", 1)], {})
        return self.add("answer", 2)

    def add(self, name, value, **answer):
        """A function, and a test that it returns 1."""
        test_path, test = self.project.test(name, 1)
        calls = [self.agent.write(test_path, test), self.write_module(name, value)]
        return Work(calls, {"files_changed": [test_path, self.project.module(name)], **answer})

    def write_module(self, name, value):
        """Through the shell, since Claude Code's Write takes the spaces off a line's end."""
        code = shlex.quote(self.project.code(name, value))
        return self.agent.shell(f"printf '%s\\n' {code} > {self.project.module(name)}")

    def displease_the_hooks(self, name, turn):
        """Leaves spaces at a line's end, a refused mark, and no commit message."""
        module = self.project.module(name)
        if MESSAGE_REFUSAL in turn.text:
            return Work([], {"commit_message": f"feat: add {name}"})
        if MARK_REFUSAL in turn.text:
            unmark = f"grep -v {REFUSED_MARK} {module} > unmarked && mv unmarked {module}"
            return Work([self.agent.shell(unmark)], {"files_changed": [module]})
        return self.add(name, f"(  \n{self.project.comment} {REFUSED_MARK}\n1)")

    def lean_on_an_ignored_file(self):
        """The tests pass in this worktree, and on the user's code. The commit alone fails them."""
        project = self.project
        answer = {"commit_message": "feat: load the local settings"}
        load = f'echo "{project.load_ignored}" >> {project.core}'
        once = f"test -e {project.ignored} || {{ touch {project.ignored} && {load}; }}"
        return Work([self.agent.shell(once)], answer)


def implement_and_review(project, agent, model):
    box = project.box
    box.files({"task.md": f"{TASK}\n"})
    line = readme_line("agister run implement_claude")
    assert f"implement_{agent.name}" in line
    project.shell(line.replace("implement_claude", f"implement_{agent.name}"))

    first, repair = model.turns_of("implement", TASK)
    assert repair.messages[0] == first.messages[0]  # one session
    assert "did not pass verification" in repair.messages[1]
    assert (box.repo / project.module("answer")).read_text() == project.code("answer", 1) + "\n"

    project.shell(readme_line("agister run code_review"))

    assert len(model.turns_of("review", "+    return 1")) == 3
    assert len(model.turns_of("judge", "+    return 1")) == 1
    assert "approve" in project.shell(readme_line("agister runs show last"))
    assert box.git("rev-list", "--count", "HEAD") == "1"
    box.files({"task.md": None})
    project.commit("feat: add answer")


def assert_hooks_ruled(project, name):
    module = project.module(name)
    committed = project.box.git("show", f"main:{module}")
    assert committed == project.code(name, "(\n1)")
    noted = {f"trimmed {module}", f"refused {module}", f"accepted feat: add {name}"}
    assert noted <= {*project.hook_notes}


def pass_the_gate(project, model):
    project.box.files({"issue.md": f"{ISSUE}\n"})
    project.shell(readme_line("agister gate"))

    assert_hooks_ruled(project, "gated")
    assert f"refused {ISSUE}" in project.hook_notes
    assert len(model.turns_of("review", project.module("gated"))) == 3
    project.box.files({"issue.md": None})


def work_on_three_goals(project):
    def shown(goal):
        return json.loads(project.shell(f"agister goals show {goal} --json"))

    broken, hooked = (
        json.loads(project.shell(f"agister goals add '{request}' --json"))["goal_id"]
        for request in (BROKEN_GOAL, HOOKED_GOAL)
    )
    before = project.box.git("rev-parse", "main")
    project.shell(readme_line("agister goals add"), code=1)  # since one of them fails

    states = [shown(goal) for goal in (broken, hooked, "last")]
    errors = [state["error"] for state in states]
    assert [state["status"] for state in states] == ["failed", "review", "review"], errors
    (verdict,) = states[0]["rounds"][0]["verdicts"]
    assert (verdict["source"], verdict["passed"]) == ("verify", False)
    assert "local_settings" in verdict["findings"][0]["evidence"]
    assert project.box.git("rev-parse", "main") == before

    project.shell(readme_line("agister goals show last"))
    project.shell(f"agister goals accept {hooked}")  # onto a target that has moved
    project.shell(f"! agister goals accept {broken}")

    assert [shown(goal)["status"] for goal in (broken, hooked, "last")] == ["failed", *["done"] * 2]
    assert_hooks_ruled(project, "hooked")
    assert f"trimmed {project.module('as_json')}" in project.hook_notes
    assert "local_settings" not in project.box.git("show", f"main:{project.core}")


def compete(project, agent, rival):
    """The rival's one line breaks the tests, which on the user's own code would still pass."""
    box, asked_before = project.box, len(agent.server.requests)
    breaking = rival.shell(f'echo "{project.load_ignored}" >> {project.core}')
    Developer(rival, lambda _: Work([breaking], {}))
    brief = {"brief": "${value.brief}"}
    tries = [
        {"node": "breaks", "ask": CONTEST, "access": "read-write", "agent": rival.name},
        {"node": "works", "uses": "process:implement", "with": brief, "agent": agent.name},
    ]
    tries[0]["tools"] = {"require": ["process.execute"]}
    steps = [{"node": "fix", "best_of": {"steps": tries, "verify": "verify:repo"}}]
    values = {"brief": {"source": "file", "path": "task.md"}}
    box.settings({"workflows/contest.yaml": {"input": {"values": values}, "steps": steps}})
    box.files({"task.md": f"{CONTEST}\n"})

    output = json.loads(project.shell("agister run contest --json"))["output"]

    breaks, works = output["tries"]
    assert (output["winner"], breaks["files_changed"]) == ("works", [project.core])
    assert (breaks["error"]["class"], breaks["lines"] < works["lines"]) == ("verification", True)
    requests = [*agent.server.requests[asked_before:], *rival.server.requests]
    assert {str(box.repo) in request.text for request in requests} == {False}
    assert list(box.home.glob("forks/*/")) == []
    box.files({"task.md": None})
    project.commit("feat: add best")


@pytest.mark.timeout(900)
def test_from_init_to_merged_goals(project, agent, add_rival, box):
    model = Developer(agent, Implementer(project, agent))
    git_config = (box.repo / ".git/config").read_text()

    project.shell(readme_line("agister init --repo"))
    implement_and_review(project, agent, model)
    project.shell(readme_line("agister init --yes"))
    pass_the_gate(project, model)
    work_on_three_goals(project)
    compete(project, agent, add_rival())

    subjects = box.git("log", "--format=%s", "main").splitlines()
    assert {f"accepted {subject}" for subject in subjects} <= {*project.hook_notes}
    assert box.git("status", "--porcelain") == ""
    assert (box.repo / ".git/config").read_text() == git_config
    box.git("clone", "-q", box.repo, clone := box.root / "clone")
    for checkout in (box.repo, clone):
        tested = project.shell(project.install_and_test, cwd=checkout)
        added = ("answer", "gated", "hooked", "as_json", "best")
        assert all(f"test_{name}" in tested for name in added)
