"""`agister check` finds an experiment's mistakes, each with its file and line."""

import copy

import pytest

from agister.common.errors import AgisterError
from agister.engine.project import project_in
from agister.experiments.bundle import Bundle
from agister.experiments.prepare.freezing import freeze, read_experiment
from support.experiments import VARIANTS, layer, task, tiny_repository, write_experiment
from support.sweeps import sampled

# A line's comment is part of the problem that is expected there.
MISTAKES = """\
tasks:
  - name: both
    base: HEAD
    files: [src]  # cannot stand beside base
    text: {brief: x}
    grader: {command: " "}  # is empty
  - name: neither  # has nothing to start from
    text: {brief: x}
    grader: {command: "false"}
  - base: HEAD
    name: BOTH  # already taken
    text: {brife: x}  # has no param 'brife'; did you mean brief?
    outputs: [../out]  # not a path inside the repository
    checks:
      grader: "true"  # the grader's own result
      has two rows: "true"
      "a\\tb": "true"  # cannot be the name of a check
      lint: echo ${param.x}  # never interpolated
    grader:
      command: "false"
      keep: [/etc]  # not a path inside the repository
      timeout: 25h  # max_timeout
      files:
        ../a.sh: graders/check.sh  # not a path inside the checkout
        .GIT/hooks/b: graders/check.sh  # not a path inside the checkout
        c.sh: ../README.md  # not a path inside
        d.sh: graders/chek.sh  # did you mean check.sh?
        e.sh: .agister/graders/check.sh  # so write graders/check.sh
        f.sh: graders/outside.sh  # a link out of the worktree
        h.sh: graders/windows.sh  # save it with LF
        g.sh: graders\\check.sh  # write / between folders
  - base: HEAD  # needs brief
    name: ../up  # cannot be a name
    grader: {command: "false"}
variants:
  a/b: {workflow: solve}  # cannot be a name
  both: {workflow: solve, command: "true"}  # cannot stand beside workflow
  neither: {}  # has nothing to run
  workflow: {workflow: slove}  # did you mean solve?
  agent: {workflow: solve, agents: {"*": idlr}}  # did you mean idler?
  node: {workflow: solve, agents: {slove: idler}}  # has no node 'slove'
  model: {workflow: solve, models: {solve: --yolo}}  # cannot name a model
  param: {workflow: solve, params: {size: 1}}  # has no param 'size'
  command: {command: "true", agents: {"*": idler}}  # of no use beside a command
  folder: {workflow: solve, settings: try/nothing}  # there is no folder
  above: {workflow: solve, settings: ../try}  # not a folder inside
  own: {workflow: theirs, settings: try/own, agents: {"*": theirs}}
sandbox: {read: ["~"]}  # your whole home
"""


def test_each_mistake_is_found_at_its_line(box):
    tiny_repository(box)
    (box.notes / "outside.sh").write_text("true\n")
    (box.repo / ".agister/graders/outside.sh").symlink_to(box.notes / "outside.sh")
    own = {"call": {"uses": "process:solve", "agent": "fixer"}}
    theirs = {"runtime": "scripted", "script": {"*": [{}]}}
    layer(box, {"try/own/workflows/theirs.yaml": own, "try/own/agents/theirs.yaml": theirs})
    layer(box, {"experiments/e.yaml": MISTAKES, "graders/windows.sh": b"cmp a b\r\n"})
    problems = box.cli("check", "--json", code=64).json["problems"]
    assert {problem["file"] for problem in problems} == {f"{box.repo}/.agister/experiments/e.yaml"}
    lines = dict(enumerate(MISTAKES.splitlines(), 1))
    expected = {number: line.partition("  # ")[2] for number, line in lines.items() if "#" in line}
    assert {problem["line"] for problem in problems} == expected.keys()
    for problem in problems:
        assert expected[problem["line"]] in f"{problem['message']}; {problem['fix']}"
    assert "e.yaml:4: tasks[0].files" in box.cli("experiment", "prepare", "e", code=64).err
    assert not (box.home / "bundles").exists()


def test_limits_and_a_folder_that_changes_nothing(box):
    base = tiny_repository(box)
    write_experiment(box, [task(base)], name="repeats", repeats=5001)
    write_experiment(box, [task(base)] * 1001, name="tasks")
    write_experiment(box, [task(base)], {str(n): {} for n in range(21)}, name="variants")
    write_experiment(box, [], name="empty")
    write_experiment(box, [task(base)], {"new": {"workflow": "solve", "settings": "try"}})
    box.files({"try/solve.md": "It belongs in prompts/.\n"})
    report = box.cli("check", "--json", code=64).json
    assert [(problem["field"], problem["message"]) for problem in report["problems"]] == [
        ("tasks", "is empty"),
        ("repeats", "makes 10,002 attempts, which is over the limit of 10,000"),
        ("tasks", "is over the limit of 1,000"),
        ("variants", "is over the limit of 20"),
    ]
    (warning,) = (each for each in report["warnings"] if each["field"] == "variants.new.settings")
    assert "prompts/solve.md" in warning["fix"]


def _paths(value, path=()):
    inner = enumerate(value) if isinstance(value, list) else ()
    for key, item in value.items() if isinstance(value, dict) else inner:
        yield (*path, key)
        yield from _paths(item, (*path, key))


@pytest.mark.slow
def test_any_value_in_any_field_is_frozen_or_refused_clearly(box, monkeypatch):
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    base = tiny_repository(box)
    first = task(base, params={}, setup="true", outputs=["o"], checks={"c": "true"}, solution=base)
    first["grader"] |= {"restore": ["r"], "keep": ["k"], "tests": ["t"], "timeout": 5}
    second = task(None, "second", files=["answer.txt"])
    variants = VARIANTS | {"plain": {"command": "true", "settings": "graders", "params": {"p": 1}}}
    whole = {"tasks": [first, second], "variants": variants, "repeats": 2, "sandbox": {"pids": 9}}
    odd = (None, "", ".", "\0", "x/" * 3000, "y" * 300, -1, 1e400, [], [None], {}, {"": None})
    cases = [(path, value) for path in _paths(whole) for value in odd]
    outcomes = set()
    for (*above, last), value in [(("repeats",), 1), *sampled(cases, 30)]:
        place = document = copy.deepcopy(whole)
        for key in above:
            place = place[key]
        place[last] = value
        layer(box, {"experiments/e.yaml": document})
        project = project_in(box.repo, box.home)
        try:
            freeze(read_experiment("e", project), Bundle(box.home / "bundles/e"), project, {})
            outcomes.add("frozen")
        except AgisterError as error:
            outcomes.add("refused" if "e.yaml:" in str(error) else f"{above} {last}: {error}"[:200])
    assert outcomes == {"frozen", "refused"}
