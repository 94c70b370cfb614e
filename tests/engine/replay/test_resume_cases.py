"""Resume beside sessions, verification, reuse, a pause, a rival and a folder without git."""

import shutil

import pytest

from support.box import wait_for
from support.control import (
    LOG,
    MENDED,
    WRITER,
    ask,
    await_event,
    command,
    kill,
    mend,
    ran,
    resume,
    status,
    workflow,
)
from support.fakes.claude_turns import SESSION, claude, gate, kinds, message, result, verified

pytestmark = pytest.mark.slow


def test_a_later_step_goes_on_in_the_session_of_one_that_stands(box):
    claude(box, [result("first", 1)], [result("second", 1.5)])
    workflow(box, ask("one"), ask("two", session="one"))
    kill(box, "STEP_ENDED one")
    done = resume(box)
    assert done.calls["two"]["turns"][0]["argv"][-2:] == ["--resume", SESSION]
    assert "Do one." not in message(box, 2)
    assert done.json["cost"]["usd"] == 0.5


def test_a_call_that_failed_verification_is_told_why_and_skips_the_baseline(box):
    script = (
        f'cat > "$NOTES/message-1"; echo x > new.txt; {MENDED} && rm -f bad || touch bad; echo ok'
    )
    verified(box, script, {"command": "[ ! -e bad ]", "baseline": True})
    assert box.run(code=1).error["class"] == "verification"
    mend(box)
    done = resume(box)
    assert (kinds(done.call), done.call["baseline"]) == (["first"], None)
    assert "verification" in message(box)
    assert done.json["files_changed"] == ["new.txt"]


def test_a_run_that_reused_steps_and_then_failed_is_resumed_and_reused_in_turn(box):
    box.agent("a", f'{LOG}; echo x >> "$AGISTER_STEP.txt"; echo ok')
    workflow(box, ask("one", **WRITER))
    box.run()
    workflow(box, ask("one", **WRITER), ask("two", **WRITER), command("last", MENDED))
    box.run("--reuse", "last", code=1)
    ran(box)
    mend(box)
    done = resume(box)
    assert (ran(box), done.json["files_changed"]) == (["last"], ["one.txt", "two.txt"])
    box.run("--reuse", done.id)
    assert ran(box) == []


def test_a_run_killed_while_paused_is_resumed_unpaused(box):
    workflow(box, command("one", gate("go")), command("two"))
    started = box.start("run", "w")
    folder = await_event(box, "CALL_STARTED")
    box.cli("runs", "pause", "last")
    (box.notes / "go").touch()
    await_event(box, "STEP_ENDED")
    assert box.cli("runs", "list", "--json").json[0]["status"] == status(folder) == "paused"
    started.process.kill()
    started.finish(-9)
    assert "is lost, so it takes no cancel" in box.cli("runs", "cancel", "last", code=3).err
    assert (resume(box).record["paused"], ran(box)) == (False, ["one", "two"])


def test_a_paused_run_can_be_cancelled(box):
    workflow(box, command("one", gate("go")), command("two"))
    started = box.start("run", "w", "--json")
    await_event(box, "CALL_STARTED")
    box.cli("runs", "pause", "last")
    (box.notes / "go").touch()
    await_event(box, "STEP_ENDED")
    assert "cannot change" in resume(box, "--max-cost", "1", code=3).err
    box.cli("runs", "cancel", "last")
    assert (started.finish(2).error["class"], ran(box)) == ("cancelled", ["one"])


def test_of_resumes_that_start_together_one_goes_on(box):
    workflow(box, command("only", f"{MENDED} && {gate('go')}"))
    failed = box.run(code=1)
    ran(box)
    mend(box)
    rivals = [box.start("runs", "resume", failed.id) for _ in range(3)]
    wait_for(lambda: sum(rival.process.poll() is not None for rival in rivals) == 2)
    (box.notes / "go").touch()
    assert sorted(rival.finish().code for rival in rivals) == [0, 3, 3]
    assert ran(box) == ["only"]


def test_a_run_outside_git_is_resumed(box):
    shutil.rmtree(box.repo / ".git")
    workflow(box, command("one", "echo x >> x.txt", **WRITER), command("two", MENDED, **WRITER))
    box.run(code=1)
    mend(box)
    resume(box)
    assert ran(box) == ["one", "two", "two"]


def test_a_resume_stands_alone_once_its_forerunner_is_removed(box):
    last = command("two", f"echo x >> two.txt; {MENDED}", **WRITER)
    workflow(box, command("one", "echo x > one.txt", **WRITER), last)
    first = box.run(code=1)
    resume(box, code=1)
    shutil.rmtree(first.folder)
    mend(box)
    done = resume(box)
    assert done.json["files_changed"] == ["one.txt", "two.txt"]
    assert ran(box) == ["one", "two", "two", "two"]


def test_a_damaged_run_or_a_removed_worktree_is_refused_in_a_sentence(box):
    workflow(box, command("one", "echo kept"), command("two", MENDED))
    failed = box.run(code=1)
    mend(box)
    (failed.folder / "artifacts/stdout-one.log").write_text("changed")
    assert "stdout-one.log" in resume(box, code=3).error["message"]
    shutil.rmtree(box.repo)
    assert str(box.repo) in resume(box, cwd=box.root, code=None).err


def test_after_a_lost_writer_only_head_must_match_and_the_command_runs_again(box):
    workflow(box, command("add", "echo line >> log.txt", **WRITER))
    kill(box, "COMMAND_ENDED")
    head = box.git("rev-parse", "HEAD")
    box.git("commit", "-q", "--allow-empty", "-m", "Elsewhere")
    assert "HEAD has moved" in resume(box, code=3).error["message"]
    box.git("reset", "-q", "--soft", head)
    done = resume(box)
    assert "+line\n+line\n" in (done.folder / "patches/add.patch").read_text()


def test_an_item_that_the_run_went_past_is_not_tried_again(box):
    step = command("do", f'echo x >> "$I.txt"; [ $I != a ] || {MENDED}', env={"I": "${item}"})
    each = {"in": "['a', 'b', 'c']", "require": "any", "steps": [step | WRITER]}
    workflow(box, {"node": "each", "for_each": each})
    kill(box, "COMMAND_ENDED each/3/do")
    ran(box)
    mend(box)
    done = resume(box)
    assert ran(box) == ["each/3/do"]
    assert [entry["status"] for entry in done.output] == ["failed", "completed", "completed"]
    assert done.calls["each/3/do"]["result"]["files_changed"] == ["c.txt"]


def test_a_session_that_is_gone_is_replaced_by_the_conversation_so_far(box):
    box.one_call()
    claude(box, ["exit 1"], [], [result()])
    (box.notes / "turn-2").write_text("echo 'No conversation found' >&2; exit 1\n")
    box.run(code=1)
    assert [turn["resumed"] for turn in resume(box).call["turns"]] == [True, False]
    assert "Do the work." in message(box, 3)


def test_an_edit_made_during_an_approval_is_no_steps_change_and_does_not_block_a_resume(box):
    last = command("last", f"echo x > x.txt; {MENDED}", **WRITER)
    workflow(box, {"node": "gate", "approve": "Go?"}, last)
    started = box.start("run", "w", "--json")
    await_event(box, "APPROVAL_REQUESTED")
    box.files({"mine.txt": "mine\n"})
    box.cli("runs", "approve", "last")
    started.finish(1)
    mend(box)
    assert resume(box).call["result"]["files_changed"] == ["x.txt"]


def test_a_run_refused_for_want_of_rewind_claims_no_changes_and_is_not_resumed(box):
    box.agent("a", 'echo x >> "$AGISTER_STEP.txt"; echo ok')
    workflow(box, ask("one", **WRITER), ask("two", **WRITER))
    box.run()
    workflow(box, ask("one", **WRITER), ask("two", ask="Do it differently.", **WRITER))
    refused = box.run("--reuse", "last", code=3)
    assert refused.json["files_changed"] == []
    assert "changes.patch" not in refused.json["artifacts"]
    assert "is refused" in resume(box, run=refused.id, code=3).error["message"]
