"""What is never taken, and what a person does while a run is under way."""

import shutil

import pytest

from support.box import events_in, wait_for
from support.replay.reuse import (
    again,
    ask,
    calls_made,
    clone,
    exported,
    misses,
    process,
    refused,
    uses,
    workflow,
    writer,
)
from support.worktrees import files_in

pytestmark = pytest.mark.slow

TASK = {"values": {"task": {"source": "file", "path": "task.md"}}}
GATE = 'echo $AGISTER_RUN_ID > "$NOTES/id"; until [ -e "$NOTES/go" ]; do sleep 0.02; done'


def approved(box, *args, meanwhile=None, code=0):
    known = set(box.home.glob("runs/2*"))
    started = box.start("run", "w", "--json", *args)

    def asking():
        new = set(box.home.glob("runs/2*")) - known
        return next((f.name for f in new if events_in(f, "APPROVAL_REQUESTED")), None)

    run_id = wait_for(asking)
    box.files(meanwhile or {})
    box.cli("runs", "approve", run_id)
    return started.finish(code)


def gated(box, first="one", second="two", last="Look."):
    one, two = writer("one", f"echo {first} > one"), writer("two", f"echo {second} > two")
    workflow(box, one, {"node": "ok", "approve": "Go on?"}, two, ask("last", last))


def test_edits_made_during_an_approval_are_kept_and_cost_no_call(box):
    gated(box)
    approved(box, meanwhile={"mine": "Mine.\n"})
    calls_made(box)
    gated(box, last="Look again.")
    done = approved(box, "--reuse", "last")
    assert calls_made(box) == ["last"]
    assert misses(done)["ok"] == "an approval is always asked again"
    gated(box, second="changed")
    approved(box, "--reuse", "last", "--rewind")
    assert calls_made(box) == ["two", "last"]
    left = files_in(box.repo)
    assert (left["mine"][0], left["two"][0]) == (b"Mine.\n", b"changed\n")
    gated(box, first="changed")
    assert "edits that no step made, in mine" in refused(again(box, "--rewind", code=3))
    assert files_in(box.repo) == left


def test_settings_edited_during_an_approval_are_not_content(box):
    box.commit({".agister/prompts/tracked.md": "Old.\n"})
    gated(box)
    edits = {".agister/prompts/tracked.md": "New.\n", ".agister/prompts/new.md": "New.\n"}
    assert approved(box, meanwhile=edits).json["files_changed"] == ["one", "two"]
    done = approved(box, "--reuse", "last", meanwhile={".agister/prompts/newer.md": "New.\n"})
    assert list(misses(done)) == ["ok"]
    assert len(list(box.repo.glob(".agister/prompts/*"))) == 3


def test_an_exported_run_that_lies_in_the_worktree_is_not_content(box):
    fresh = clone(box)
    workflow(box, writer("w", "echo $h > new"))
    shutil.copytree(exported(box, box.run()), fresh / "download")
    done = again(box, run="download", cwd=fresh)
    assert (misses(done), done.json["files_changed"]) == ({}, ["new"])


def test_a_reused_writer_never_overwrites_settings_edited_during_an_approval(box):
    box.commit({".agister/notes": "Old.\n"})
    workflow(box, {"node": "ok", "approve": "Go on?"}, writer("w", "echo Step. >> .agister/notes"))
    fresh = clone(box)
    approved(box)
    box.repo = fresh
    approved(box, "--reuse", "last", meanwhile={".agister/notes": "Mine.\n"})
    assert (fresh / ".agister/notes").read_text() == "Mine.\nStep.\n"


def test_edits_made_during_a_pause_are_kept_and_cost_no_call(box):
    workflow(box, ask("gate", f"DO {GATE}"), writer("w", "echo $h > new"))
    started = box.start("run", "w", "--json")
    run_id = box.note("id")
    box.cli("runs", "pause", run_id)
    (box.notes / "go").touch()
    wait_for(lambda: events_in(box.home / "runs" / run_id, "STEP_ENDED"))
    box.files({"mine": "Mine.\n"})
    box.cli("runs", "resume", run_id)
    started.finish(0)
    left = files_in(box.repo)
    assert (misses(again(box, "--rewind")), files_in(box.repo)) == ({}, left)


def test_an_edit_while_the_worktree_is_ahead_stops_the_run_and_stays(box):
    gated(box)
    approved(box)
    done = approved(box, "--reuse", "last", meanwhile={"two": "Mine.\n"}, code=3)
    assert "was edited" in refused(done)
    assert (box.repo / "two").read_text() == "Mine.\n"


def test_a_reader_during_which_the_content_changed_runs_again_on_that_change(box):
    workflow(box, writer("w", "echo $h > new"), ask("r", "DO echo mine > mine"))
    box.run()
    done = again(box, "--rewind")
    assert list(misses(done)) == ["r"]
    assert "rewind.patch" not in done.json["artifacts"]
    assert (box.repo / "mine").exists()


def test_a_call_that_got_a_message_or_failed_is_not_taken(box):
    failing = ask("bad", "DO exit 1", on_failure="continue")
    workflow(box, ask("gate", f"DO {GATE}"), ask("told"), failing, ask("sound"))
    started = box.start("run", "w", "--json")
    box.cli("runs", "message", box.note("id"), "Mind the gap.", "--step", "told")
    (box.notes / "go").touch()
    started.finish(0)
    assert misses(again(box)) == {
        "told": "it received a message",
        "bad": "it did not complete in the earlier run (failed)",
    }


def test_nothing_is_taken_outside_git(box):
    workflow(box, ask("r"))
    box.run(cwd=box.root / "user")
    done = again(box, cwd=box.root / "user")
    assert misses(done) == {"r": "nothing is reused outside a git worktree"}
    assert misses(again(box)) == {"r": "the earlier run was outside a git worktree"}


def test_a_command_runs_again_in_another_worktree_and_its_commit_is_never_replayed(box):
    fresh = clone(box)
    commit = {"node": "commit", "run": "git add -A; git commit -qm Step", "access": "read-write"}
    workflow(box, {"node": "look", "run": "ls"}, writer("w", "echo $h > new"), commit)
    box.run()
    assert misses(again(box, cwd=fresh)) == {
        "look": "a command is reused only in the worktree that recorded it",
        "commit": "it moved HEAD",
    }
    assert box.git("log", "--format=%s", cwd=fresh).split() == ["Step", "First"]


def test_another_agent_or_permission_plan_misses(box):
    box.settings(process("p", tools={"allow": ["repository.read"]}))
    workflow(box, uses("p"), ask("q"))
    shutil.copy(box.home / "agents/a.yaml", box.home / "agents/b.yaml")
    box.run()
    box.settings(process("p"))
    reasons = misses(again(box, "--agent", "q=b"))
    assert "the permission plan" in reasons["p"]
    assert "the agent" in reasons["q"]
    assert misses(again(box)) == {}


def test_an_uncommitted_input_travels_with_the_run_from_clone_to_clone(box):
    fresh, fresher = clone(box), clone(box, "fresher")
    box.files({"task.md": "Long. " * 1000})
    box.settings(process("p", input=TASK))
    workflow(box, uses("p"))
    first = box.run()
    second = again(box, cwd=fresh)
    assert "task.md is not here" in second.json["warnings"][0]
    box.files({"task.md": None})
    assert again(box, run=first.id, code=3).error["class"] == "input"
    shutil.rmtree(first.folder)
    folder = exported(box, again(box, run=second.id, cwd=fresh))
    assert again(box, run=folder, cwd=fresher).output == first.output
    assert calls_made(box) == ["p"]


def test_a_file_that_a_brief_refers_to_is_in_the_key(box):
    form = {
        "parts": [{"heading": "## Goal", "required": True, "reference": "file"}],
        "template": "x",
    }
    task = {"values": {"task": TASK["values"]["task"] | {"form": ["step"]}}}
    box.settings({"briefs/step.yaml": form, **process("p", input=task)})
    box.files({"task.md": "## Goal\n\n`goal.md`\n", "goal.md": "One.\n"})
    workflow(box, uses("p"))
    box.run()
    box.files({"goal.md": "Two.\n"})
    assert misses(again(box)) == {"p": "goal.md changed"}


def test_a_writer_is_not_taken_once_its_change_to_an_input_file_is_gone(box):
    box.files({"task.md": "Old.\n"})
    box.settings(process("p", input=TASK))
    workflow(box, writer("w", "for f in task.*; do echo New. > $f; done"), uses("p"))
    box.run()
    assert misses(again(box)) == {}
    box.files({"task.md": "Old.\n"})
    assert misses(again(box)) == {"w": "no patch holds its change to task.md"}
    assert (box.repo / "task.md").read_text() == "New.\n"


@pytest.mark.parametrize("damage", ["patch", "definitions", "events", "output"])
def test_a_damaged_writer_is_made_again(box, damage):
    fresh = clone(box)
    workflow(box, writer("w", "echo $h > new; h=answer"))
    first = box.run()
    log = first.folder / "events.jsonl"
    if damage == "patch":
        (first.folder / "patches/w.patch").write_text("Not a patch.\n")
    elif damage == "definitions":
        shutil.rmtree(first.folder / "definitions")
    elif damage == "events":
        log.write_text(log.read_text().replace('{"seq":5,', "{", 1))
    else:
        (first.folder / "record.json").unlink()
        log.write_text(log.read_text().replace('"output":"answer', '"output":"forged'))
    done = again(box, cwd=fresh)
    assert (list(misses(done)), done.output) == (["w"], "answer\n")
    assert files_in(fresh) == files_in(box.repo)


def test_a_run_that_is_not_there_is_refused(box):
    workflow(box, ask("r"))
    assert "there is no run 'nope'" in refused(box.run("--reuse", "nope", code=3))
    assert "not a run's folder" in refused(box.run("--reuse", box.repo, code=3))
