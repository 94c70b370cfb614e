"""The commands of `runs next`, pasted into a shell with another directory and no $AGISTER_HOME."""

import shlex
import subprocess

import pytest

from support.box import AGISTER
from support.control import MENDED, WRITER, ask, await_event, command, kill, mend, workflow

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _on_path(box):
    box.program("agister", f'exec {shlex.join(AGISTER)} "$@"')


def commands(box, run="last"):
    return [one["command"] for one in box.cli("runs", "next", run, "--json").json["next"]]


def paste(box, line, cwd=None):
    env = {name: value for name, value in box.env.items() if name != "AGISTER_HOME"}
    done = subprocess.run(
        ["sh", "-c", line], cwd=cwd or box.notes, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    return done.stdout


def test_a_failed_run_is_read_resumed_and_then_points_to_its_successor(box):
    workflow(box, command("test", f"echo why; {MENDED}"))
    failed = box.run(code=1)
    logs, resume, _ = commands(box)
    assert "why" in paste(box, logs)
    mend(box)
    paste(box, resume)
    (onward,) = commands(box, failed.id)
    assert "The run completed." in paste(box, onward)


def test_a_spent_budget_gets_a_larger_one(box):
    scenes = {node: [{"answer": "ok", "cost_usd": 0.75}] for node in ("one", "two")}
    box.settings({"agents/a.yaml": {"runtime": "scripted", "script": scenes}})
    workflow(box, ask("one"), ask("two"), max_cost_usd=0.5)
    box.run(code=2)
    (resume,) = commands(box)
    assert resume.endswith("--max-cost 1.50")
    assert paste(box, resume) == "ok\n"
    assert "Do one." in box.cli("runs", "prompt", "last", "one").out


def test_a_timeout_gets_more_time(box):
    workflow(box, command("slow", f"{MENDED} || sleep 600"))
    box.run("--timeout", "300ms", code=2)
    mend(box)
    resume = commands(box)[-1]
    assert resume.endswith("--timeout 1m")
    paste(box, resume)


@pytest.mark.parametrize("goal", ["it's $HOME; `x`", "two\nlines " * 500])
def test_a_refused_request_is_made_again_with_its_very_params(box, goal):
    box.one_call("cat", input={"params": {"goal": {}}}, workspace={**WRITER, "clean": True})
    box.files({"dirt.txt": "x"})
    box.run("--param", f"goal={goal}", "--tag=-t", code=3)
    status, _, dirty = commands(box)
    assert "dirt.txt" in paste(box, status)
    paste(box, dirty)
    request = box.cli("runs", "events", "last", "--limit=1", "--json").json["events"][0]["request"]
    assert (request["params"], request["tags"]) == ({"goal": goal}, ["-t"])


def test_an_open_approval_is_on_the_card_and_can_be_answered(box):
    workflow(box, {"node": "gate", "approve": "Ship it?"})
    started = box.start("run", "w", "--json")
    await_event(box, "APPROVAL_REQUESTED")
    card = box.cli("runs", "handoff", "last", "--json").json
    assert card["waiting"] == [{"step": "gate", "question": "Ship it?"}]
    paste(box, card["next"][0]["command"])
    started.finish(0)


def test_a_lost_run_goes_on_and_its_export_replays_in_a_clone(box):
    box.one_call("echo x > new.txt; echo ok", workspace=WRITER)
    kill(box, "TURN_ENDED")
    paste(box, commands(box)[-1])
    run_id = box.cli("runs", "show", "last").json["run_id"]
    exported = (box.home / "runs" / run_id).rename(box.root / run_id)
    box.git("clone", "-q", box.repo, box.root / "clone")
    for line in commands(box, exported):
        paste(box, line, box.root / "clone")
    assert (box.root / "clone/new.txt").read_text() == "x\n"


def test_a_redacted_copy_is_read_but_not_offered_for_reuse(box):
    token = "ghp_" + "a1" * 18
    box.one_call("cat > got.txt; echo ok", input={"params": {"goal": {}}}, workspace=WRITER)
    box.settings({"prompts/p.md": f"Use {token}.\n"})
    done = box.run("--param", "goal=" + "A long goal. " * 5000)
    box.cli("runs", "export", "last", "--redact", "--to", box.notes)
    copy = box.notes / done.id
    card = box.cli("runs", "handoff", copy, "--json").json
    assert card["params"]["goal"].startswith("A long goal.")
    for one in (*card["next"], *card["omitted"]):
        assert "--reuse" not in one["command"]
        paste(box, one["command"])
    for words in (("prompt", copy, "n"), ("patch", copy)):
        shown = box.cli("runs", *words)
        assert ("[REDACTED]" in shown.out, "not the original" in shown.err) == (True, True)
