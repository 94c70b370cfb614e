"""`goals add --workflow`: a workflow of the user's stands in for Plan and Implement."""

import shutil
import signal

import pytest

from support.control import LOG, MENDED, WRITER, ask, command, mend, ran, workflow
from support.delivery.goals import PASS, fail, hook, in_round, set_up_goals, shell_goals
from support.delivery.worker import add, kinds, retried, stored, turns
from support.faults.kill_at_event import killed_at

pytestmark = pytest.mark.slow

BRIEF = {"params": {"brief": {}}, "values": {"brief": {"source": "file", "path": "${param.brief}"}}}
OWN = ("--workflow", "w")
UNJUDGED = {"quality": {}, "governance": {}}


def test_the_workflow_works_once_and_the_bindings_mend_what_comes_back(box):
    setup = "mkdir -p .venv/bin; touch .venv/pyvenv.cfg"
    gate = {"skill": "quality", "agent": "player"}
    plan = {"enter": [{"skill": "plan", "agent": "player"}], "exit": [gate]}
    mending = "echo good > work.txt"
    shell_goals(box, mending, check="test ! -e bad", setup=setup, bindings={"plan": plan})
    hook(box, "pre-commit", "! grep -q refused work.txt || { echo 'No such word.'; exit 1; }")
    box.agent("a", f'{LOG}; cat > "$NOTES/told"; echo "$VIRTUAL_ENV" > "$NOTES/env"; echo ok')
    inputs = BRIEF | {"params": {"brief": {}, "word": {}}}
    write = command("write", 'echo "$WORD" > work.txt', env={"WORD": "${param.word}"}, **WRITER)
    steps = [ask("think", ask="${value.brief}"), write]
    own = {"input": inputs, "steps": steps, "output": {"commit_message": "Write the word"}}
    box.commit({".gitignore": ".venv\n", ".agister/workflows/w.yaml": {"steps": [command("old")]}})
    box.files({".agister/workflows/w.yaml": own})  # the goal's worktree has the committed one
    goal_id = add(box, "Say ${it}.", *OWN, "--param", "word=refused")
    assert "Say ${it}. (w)" in box.cli("goals", "list").out
    box.cli("goals", "work")

    goal = stored(box, goal_id)
    assert (goal["status"], kinds(goal)) == ("review", ["request", "recovery"])
    notes = [step["note"] for step in goal["history"] if step["status"] == "implement"]
    assert notes == ["by workflow w", None]
    assert "Say ${it}." in box.note("told")
    assert box.note("env") == f"{goal['worktree']}/.venv"
    assert "a workflow plans and implements it" in box.note("plan_exit-1")
    assert not (box.notes / "plan-1").exists()
    for text in ("No such word.", "`word` of the workflow w:\nrefused"):
        assert text in box.note("implement-2")
    shown = [line.split() for line in box.cli("goals", "show", goal_id).out.splitlines()]
    assert ["workflow", "w"] in shown
    assert ["param", "word", "refused"] in shown
    box.cli("goals", "accept", goal_id)
    assert box.git("log", "-1", "--format=%s") == "Write the word"
    assert ((box.repo / "work.txt").read_text(), ran(box)) == ("good\n", ["think", "write"])


def test_what_would_refuse_the_run_refuses_the_goal(box):
    set_up_goals(box)
    form = {"source": "file", "path": "${param.brief}", "form": ["why"]}
    spec = {"source": "file", "path": "${param.spec}"}
    inputs = {"params": {"brief": {}, "spec": {}}, "values": {"brief": form, "spec": spec}}
    workflow(box, command("write", **WRITER), input=inputs)
    workflow(box, command("read"), name="reader")
    workflow(box, ask("write", "nobody", **WRITER), name="broken")
    workflow(box, ask("write", "absent", **WRITER), name="uninstalled")
    box.settings(
        {
            "briefs/why.yaml": {"parts": [{"heading": "## Why", "required": True}]},
            "agents/absent.yaml": {"runtime": "command", "command": ["no-such-agent"]},
        }
    )
    box.files({"new.md": "New.\n"})
    formed = "## Why\n\nBecause."
    for words, expected in (
        ((formed, "--workflow", "ww"), "there is no workflow 'ww'"),
        ((formed, "--workflow", "reader"), "changes no file"),
        ((formed, "--workflow", "broken"), "nobody"),
        ((formed, "--workflow", "uninstalled"), "no-such-agent"),
        ((formed, *OWN), "pass --param spec=..."),
        ((formed, *OWN, "--param", "spec=new.md"), "new.md is in no commit"),
        (("No form.", *OWN, "--param", "spec=README.md"), "does not have its form"),
        ((formed, "--param", "spec=README.md"), "name it with --workflow"),
    ):
        refused = box.cli("goals", "add", *words, code=None)
        assert (refused.code in (3, 64), expected in refused.err) == (True, True), refused.err
    assert not [*box.home.glob("goals/*/goal.json"), *box.home.glob("runs/2*")]
    goal = stored(box, add(box, formed, *OWN, "--text", "spec=New."))
    assert (goal["params"], goal["text_params"]) == ({"spec": "New."}, ["spec"])


def test_a_kill_a_limit_and_a_failure_pay_for_no_step_twice(box):
    gates = {"todo": {"exit": [{"skill": "quality", "agent": "player"}]}}
    script = {"todo_exit": [fail("Mind the gap.", when=in_round(1)), PASS]}
    set_up_goals(box, script, bindings=gates, roles={"implement": {"max_cost_usd": 2}})
    paid = {"*": [{"answer": "Done.", "cost_usd": 1}]}
    box.settings({"agents/a.yaml": {"runtime": "scripted", "script": paid}})
    commits = 'echo "$B" > brief.txt; git add -A; git commit -qm Mine'
    first = command("commits", commits, env={"B": "${value.brief}"}, **WRITER)
    asks = [ask(node) for node in ("one", "two", "three")]
    workflow(box, first, *asks, command("setup", MENDED), input=BRIEF)
    goal_id = add(box, "Do it.", *OWN)
    box.cli("goals", "work", env=killed_at(box, "STEP_ENDED one"), code=-signal.SIGKILL)
    assert "raise roles.implement.max_cost_usd" in box.cli("goals", "work", code=1).err
    assert turns(box) == ["one", "todo_exit", "two"]
    assert retried(box, code=1)["error"]["class"] == "command"
    mend(box)
    assert retried(box, "--auto-accept")["status"] == "done"
    assert turns(box) == ["governance", "one", "quality", "three", "todo_exit", "two"]
    assert ran(box) == ["commits", "setup", "setup"]
    assert "Mind the gap." in (box.repo / "brief.txt").read_text()
    assert box.cli("goals", "show", goal_id, "--json").json["cost"]["known_usd"] == 3


def test_a_retry_starts_again_where_a_resume_cannot_help(box):
    set_up_goals(box, bindings=UNJUDGED)
    until = {"max": 1, "until": "steps.look.output.exit_code == 0"}
    loop = {"node": "loop", "repeat": until | {"steps": [command("look", MENDED, check=False)]}}
    last = command("last", 'test -e "$NOTES/last"')
    workflow(box, command("write", "echo x > work.txt", **WRITER), loop, last)
    goal_id = add(box, "Do it.", *OWN)
    box.cli("goals", "work", code=1)
    assert stored(box, goal_id)["error"]["class"] == "exhausted"
    mend(box)
    shutil.rmtree(retried(box, code=1)["worktree"])
    (box.notes / "last").touch()
    goal = retried(box)
    assert (goal["status"], kinds(goal), ran(box).count("write")) == ("review", ["request"], 3)


def test_forks_get_their_own_set_up_and_only_what_is_adopted_is_merged(box):
    setup = "mkdir -p .venv/bin; touch .venv/pyvenv.cfg"
    set_up_goals(box, check="test ! -e bad", setup=setup, copy=[".env"], bindings=UNJUDGED)
    box.commit({".gitignore": ".venv\n.env\n.key\n"})
    box.files({".env": "copied\n", ".key": "included\n", ".worktreeinclude": ".key\n"})
    own = 'set -e; test "$VIRTUAL_ENV" = "$PWD/.venv"; case $PATH in */worktrees/*) exit 1; esac'
    good = command("b", f"{own}; cat .env .key > b", **WRITER)
    tries = [command("a", "touch bad", **WRITER), good]
    item = command("item", f'{own}; cat b > "$N"', env={"N": "${item}"}, **WRITER)
    workflow(
        box,
        {"node": "best", "best_of": {"steps": tries, "verify": "verify:repo"}},
        {"node": "each", "for_each": {"in": "['c', 'd']", "isolate": True, "steps": [item]}},
    )
    goal_id = add(box, "Do it.", *OWN)
    box.cli("goals", "work", env=killed_at(box, "STEP_ENDED each/1/item"), code=-signal.SIGKILL)
    box.cli("goals", "work", "--auto-accept")
    assert kinds(stored(box, goal_id)) == ["request"]
    assert box.git("show", "--format=", "--name-only").split() == ["b", "c", "d"]
    assert (box.repo / "d").read_text() == "copied\nincluded\n"
    assert sorted(ran(box)) == ["best/1/a", "best/1/b", "each/1/item", "each/2/item"]
    assert not [*box.home.glob("forks/2*")]
