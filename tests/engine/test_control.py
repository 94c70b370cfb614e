"""Cancel, pause, approve, reject and message, from another process."""

import shlex

from support.box import events_in, is_alive, wait_for
from support.control import (
    LOG,
    MENDED,
    WRITER,
    ask,
    assert_folds,
    await_event,
    command,
    mend,
    ran,
    status,
    workflow,
)
from support.fakes.claude_turns import HANG, gate

KEEP = 'cat > "$NOTES/$AGISTER_STEP-$AGISTER_TURN"'


def order(box, verb, *args, code=0):
    return box.cli("runs", verb, "last", *args, code=code).err


def test_cancel_returns_once_the_agent_is_gone_and_an_ended_run_takes_no_order(box):
    box.one_call(f'echo half > half.txt; echo $$ > "$NOTES/pid"; {HANG}', workspace=WRITER)
    started = box.start("run", "w", "--json")
    pid = int(box.note("pid"))
    assert "nothing to resume" in order(box, "resume", code=3)
    assert "not waiting for an approval" in order(box, "approve", code=3)
    assert "is interrupted" in order(box, "cancel")
    assert not is_alive(pid)
    done = started.finish(2)
    assert (done.error["class"], done.json["files_changed"]) == ("cancelled", ["half.txt"])
    assert len(done.events("CANCEL_REQUESTED")) == len(done.events("ORDER_IGNORED")) == 1
    assert "is interrupted, so it takes no pause" in order(box, "pause", code=3)
    assert "empty" in order(box, "message", " ", code=64)


def test_a_pause_starts_no_turn_and_messages_stay_in_later_ones(box):
    box.agent("a", f"{LOG}; {KEEP}; {gate('go')}; [ $AGISTER_TURN = 2 ] && echo 7 || echo prose")
    workflow(box, ask("one", output={"format": "json"}), ask("two"))
    started = box.start("run", "w", "--json")
    box.note("one-1")
    assert "agister runs resume" in order(box, "pause")
    (box.notes / "go").touch()
    folder = await_event(box, "OUTPUT_INVALID")
    order(box, "message", "Mind the tests.")
    order(box, "message", "Be brief.", "--step", "two")
    assert "did you mean two?" in order(box, "message", "Lost.", "--step", "twoo", code=3)
    assert (status(folder), ran(box)) == ("paused", ["one"])
    order(box, "resume")

    done = started.finish(0)
    heard = [box.note(turn) for turn in ("one-1", "one-2", "two-1")]
    assert ["Mind the tests." in text for text in heard] == [False, True, True]
    assert ["Be brief." in text for text in heard] == [False, False, True]
    kinds = [event["type"] for event in done.events()]
    assert "TURN_STARTED" not in kinds[kinds.index("RUN_PAUSED") : kinds.index("RUN_UNPAUSED")]
    assert [call["messages"] for call in done.record["calls"]] == [[1], [1, 2]]
    assert "message for two: Be brief." in done.err
    assert_folds(folder)


def test_approvals_print_their_command_and_only_a_yes_stands_in_a_resume(box):
    box.agent("a", "cat")
    gates = [{"node": node, "approve": f"Is {node} fine?"} for node in ("code", "docs")]
    workflow(box, {"node": "gates", "parallel": {"steps": gates}}, ask("after"))
    started = box.start("run", "w", "--json", "--quiet")
    printed = next(line for line in started.process.stderr if b"runs approve" in line)
    folder = await_event(box, "APPROVAL_REQUESTED", 2)
    wait_for(lambda: status(folder) == "paused")
    assert "gates/code, gates/docs" in order(box, "approve", code=3).replace(" and ", ", ")
    assert "waits for an approval" in order(box, "resume", code=3)
    box.cli(*shlex.split(printed.decode())[1:], "--reason", "Reads well")
    order(box, "message", "Mind the tests.")
    order(box, "reject", "--reason", "Too long")
    rejected = started.finish(1)
    assert (rejected.error["class"], rejected.error["step"]) == ("rejected", "gates/docs")
    assert "Too long" in rejected.error["message"]
    assert "no agent got it" in rejected.json["warnings"][0]

    run_id = box.cli("runs", "resume", "last", "--detach").out.strip()
    folder = await_event(box, "APPROVAL_REQUESTED", 2)
    order(box, "approve", "--step", "docs")
    assert "[gates/code] approved: Reads well" in box.cli("runs", "watch", run_id).out
    assert "Mind the tests." in events_in(folder)[-1]["output"]
    assert_folds(folder)


def test_a_held_step_waits_while_others_go_on(box):
    box.agent("a", f"{LOG}; echo ok")
    both = {"node": "both", "parallel": {"steps": [ask("slow"), ask("free")]}}
    workflow(box, {"node": "first", "run": gate("go")}, both)
    started = box.start("run", "w", "--json")
    await_event(box, "CALL_STARTED")
    assert "did you mean slow?" in order(box, "pause", "--step", "slo", code=3)
    order(box, "pause", "--step", "slow")
    (box.notes / "go").touch()
    await_event(box, "TURN_ENDED")
    assert (ran(box), box.cli("runs", "show", "last").json["held"]) == (["both/free"], ["slow"])
    order(box, "resume")
    done = started.finish(0)
    assert (ran(box), done.record["held"]) == (["both/slow"], [])
    assert_folds(done.folder)


def test_a_message_sent_while_a_resume_waits_is_numbered_after_the_earlier_ones(box):
    box.agent("a", f"{KEEP}; echo ok")
    steps = command("wait", gate("go")), ask("one"), command("check", MENDED, **WRITER), ask("two")
    workflow(box, *steps)
    started = box.start("run", "w", "--json")
    await_event(box, "CALL_STARTED")
    order(box, "message", "First.", "--step", "one")
    (box.notes / "go").touch()
    failed = started.finish(1)
    mend(box)

    holder = box.start("exec", "--wait", "--", "sh", "-c", f'echo 1 > "$NOTES/in"; {gate("out")}')
    box.note("in")
    resumed = box.start("runs", "resume", failed.id, "--wait", "--json")
    logs = box.home / "runs"
    (waiting,) = wait_for(
        lambda: [
            log.parent for log in logs.glob("2*/events.jsonl") if "RUN_WAITING" in log.read_text()
        ]
    )
    box.cli("runs", "message", waiting.name, "Second.", "--step", "two")
    (box.notes / "out").touch()
    holder.finish(0)

    done = resumed.finish(0)
    assert [message["text"] for message in done.record["messages"]] == ["First.", "Second."]
    assert [done.calls[step]["messages"] for step in ("one", "two")] == [[1], [2]]
