"""Where resume, revert, approvals and a person's own work meet."""

from support.control import (
    MENDED,
    WRITER,
    ask,
    await_event,
    command,
    kill,
    mend,
    resume,
    workflow,
)


def test_revert_keeps_a_step_that_a_person_edited_beside(box):
    box.agent("a", "echo x > agent.txt; exit 1")
    workflow(box, ask("edit", on_failure="revert", **WRITER))
    kill(box, "TURN_ENDED")
    box.files({"mine.txt": "mine\n"})

    done = resume(box, "--allow-dirty", code=1)

    assert (box.repo / "mine.txt").read_text() == "mine\n"
    assert done.call["foreign"]
    assert "someone else edited the worktree" in done.err


def test_a_resume_does_not_revert_a_step_that_committed(box):
    steps = [
        command("commit", "echo a >> README.md; git commit -qam a", **WRITER),
        command("fail", "false"),
    ]
    workflow(box, {"node": "g", "branch": [{"steps": steps}], "on_failure": "revert"})
    box.run(code=1)

    assert "HEAD moved" in resume(box, code=1).err
    assert box.git("status", "--porcelain") == ""


def test_revert_warns_of_what_the_step_left_staged(box):
    script = "echo x > bad.txt; git add bad.txt; false"
    workflow(box, command("bad", script, on_failure="revert", **WRITER))

    assert "bad.txt is still staged" in box.run().err
    assert not (box.repo / "bad.txt").exists()


def test_every_item_of_a_group_that_failed_is_tried_again(box):
    steps = [
        command("look"),
        command("make", f'{MENDED} && touch "$I"', env={"I": "${item}"}, **WRITER),
    ]
    workflow(box, {"node": "e", "for_each": {"in": "[1, 2]", "require": "any", "steps": steps}})
    box.run(code=1)
    mend(box)

    assert resume(box).json["files_changed"] == ["1", "2"]


def test_a_changed_question_is_asked_again_and_a_shifted_step_is_pointed_out(box):
    workflow(
        box, {"run": "echo one"}, {"node": "ok", "approve": "Staging?"}, command("end", MENDED)
    )
    started = box.start("run", "w")
    await_event(box, "APPROVAL_REQUESTED")
    box.cli("runs", "approve", "last")
    started.finish(1)
    workflow(box, {"run": "echo two"}, {"node": "ok", "approve": "Live?", "timeout": "10ms"})

    done = resume(box, code=2)

    assert [(a["question"], a["decision"]) for a in done.record["approvals"]] == [("Live?", None)]
    assert "`echo one` stands for this step" in done.err


def test_an_approval_is_withdrawn_once_its_group_has_failed(box):
    steps = [{"node": "ok", "approve": "Go?"}, command("fail", "false")]
    workflow(box, {"node": "both", "parallel": {"steps": steps}})

    error = box.run(code=1).error

    assert (error["class"], error["step"]) == ("command", "both/fail")


def test_a_step_that_is_told_an_untracked_inputs_path_misses_when_it_changes(box):
    box.agent("a", "cat brief.md")
    box.files({"brief.md": "one\n"})
    values = {"brief": {"source": "file", "path": "${param.brief}"}}
    step = {"node": "read", "ask": "Read ${param.brief}.", "agent": "a"}
    workflow(box, step, input={"params": {"brief": {}}, "values": values})
    box.run("--param", "brief=brief.md")
    box.files({"brief.md": "two\n"})

    assert box.run("--reuse", "last").output == "two\n"
