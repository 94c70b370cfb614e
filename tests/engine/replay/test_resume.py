import os
import signal

from support.control import (
    LOG,
    MENDED,
    WRITER,
    ask,
    assert_folds,
    command,
    mend,
    ran,
    resume,
    workflow,
)
from support.fakes.claude_turns import HANG, SESSION, claude, message, result


def test_completed_steps_and_values_stand_and_the_rest_has_todays_settings(box):
    brief = box.root / "brief.md"
    brief.write_text("First brief.")
    given = {
        "params": {"brief": {}},
        "values": {"brief": {"source": "file", "path": "${param.brief}"}},
    }
    loop = {"max": 2, "steps": [command("try", "[ $N = 1 ]", env={"N": "${loop.number}"})]}
    workflow(box, command("one", "echo old"), {"node": "loop", "repeat": loop}, input=given)
    failed = box.run("--param", "brief=../brief.md", code=1)
    assert f"agister runs resume {failed.id}\n" in failed.err
    assert ran(box) == ["one", "loop/1/try", "loop/2/try"]

    brief.unlink()
    loop["steps"] = [command("try")]
    output = ["${steps.one.output.stdout}", "${value.brief}", "${steps.loop.output.passes}"]
    steps = (command("one", "echo new"), {"node": "loop", "repeat": loop})
    workflow(box, *steps, input=given, output=output)
    done = resume(box, cwd=box.root)
    assert (done.output, ran(box)) == (["old\n", "First brief.", 2], ["loop/2/try"])
    assert done.record["links"] == {"resumed_from": {"run": failed.id}}
    added = {"resume": failed.id, "named_files": [f"{box.repo}/../brief.md"]}
    assert done.record["request"] == failed.record["request"] | added
    assert f"2 commands stood from run {failed.id}" in done.err
    assert_folds(done.folder)

    again = resume(box, run=failed.id, code=3)
    assert again.error["class"] == "link"
    assert f"as run {done.id}" in again.error["message"]
    assert f"--reuse {done.id}" in box.cli("runs", "resume", "last", code=3).err


def test_a_call_cut_off_by_ctrl_c_goes_on_in_its_session_in_a_run_that_began_dirty(box):
    box.files({"mine.txt": "mine\n"})
    pinned = {"values": {"at": {"source": "git.revision"}}}
    box.one_call(input=pinned, workspace=WRITER | {"revision": "at", "clean": True})
    first_turn = ["echo half > work.txt", 'echo yes > "$NOTES/working"', HANG]
    claude(box, first_turn, ["echo rest >> work.txt", result()])
    steps = [{"node": "n", "uses": "process:p", "agent": "a"}]
    workflow(box, command("first", "echo one > one.txt", **WRITER), *steps)
    started = box.start("run", "w", "--json", "--allow-dirty")
    box.note("working")
    os.killpg(started.process.pid, signal.SIGINT)
    cut = started.finish(2)

    done = resume(box)
    call = done.calls["n"]
    assert call["turns"][0]["argv"][-2:] == ["--resume", SESSION]
    assert "cut short" in message(box, 2)
    assert call["content"]["before"] == cut.calls["n"]["content"]["before"]
    assert "+half\n+rest\n" in (done.folder / "patches/n.patch").read_text()
    assert done.json["files_changed"] == ["one.txt", "work.txt"]
    box.git("apply", "-R", done.folder / "artifacts/changes.patch")
    assert box.git("status", "--porcelain") == "?? mine.txt"


def test_a_persons_edit_or_commit_is_refused_until_it_is_meant_and_is_never_moved(box):
    pinned = {"values": {"at": {"source": "git.revision"}}}
    script = f"echo x >> work.txt; {MENDED} && echo ok"
    box.one_call(script, input=pinned, workspace=WRITER | {"revision": "at", "clean": True})
    failed = box.run(code=1)
    mend(box)
    box.files({"work.txt": "by hand\n"})
    refused = resume(box, code=3)
    assert refused.error["class"] == "worktree"
    assert "the worktree has changed" in refused.error["message"]
    assert "--allow-dirty" in refused.error["message"]
    head = box.commit()

    done = resume(box, "--allow-dirty")  # `last` is the refusal, which used nothing up
    assert done.record["links"]["resumed_from"]["run"] == failed.id
    assert (box.repo / "work.txt").read_text() == "by hand\nx\n"
    assert box.git("rev-parse", "HEAD") == done.call["head"] == head


def test_tolerated_and_reverted_failures_and_an_unanswered_approval_stand(box):
    workflow(
        box,
        command("flaky", MENDED, on_failure="continue"),
        command("undone", f"echo x > x.txt; {MENDED}", on_failure="revert", **WRITER),
        {"node": "gate", "approve": "Go?", "timeout": "1ms", "on_failure": "continue"},
        command("last", MENDED),
        output="${[steps.flaky.status, steps.undone.status, steps.gate.status]}",
    )
    box.run(code=1)
    ran(box)
    mend(box)
    done = resume(box)
    assert (done.output, ran(box)) == (["failed", "failed", "interrupted"], ["last"])
    assert done.events("APPROVAL_REQUESTED") == []
    assert box.git("status", "--porcelain") == ""


def test_time_carries_over_and_a_new_limit_replaces_the_workflows_own(box):
    box.agent("a", f"{LOG}; {MENDED} || {HANG}; echo ok")
    workflow(box, ask("slow"), name="child")
    workflow(box, {"node": "child", "uses": "workflow:child"}, timeout="300ms")
    cut = box.run(code=2)
    assert f"runs resume {cut.id} --timeout 1m" in cut.err
    ran(box)
    mend(box)
    assert (resume(box, code=2).error["class"], ran(box)) == ("timeout", [])
    done = resume(box, "--timeout", "1h")
    assert done.output == "ok\n"
    assert done.record["carried"]["seconds"] >= cut.json["timing"]["seconds"]
