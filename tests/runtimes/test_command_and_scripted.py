import json

import pytest


def test_a_command_gets_the_schema_its_turn_and_the_conversation_so_far(box):
    schema = {"type": "array", "items": {"type": "integer"}}
    script = """
        cat > "$NOTES/message-$AGISTER_TURN"
        cp "$AGISTER_OUTPUT_SCHEMA" "$NOTES/schema"
        echo "$PWD $AGISTER_RUN_ID $AGISTER_STEP" > "$NOTES/where"
        if [ "$AGISTER_TURN" = 1 ]; then echo not-json-yet; else echo '[1]'; fi
    """
    box.one_call(script, output={"format": "json", "schema": "s"}, tools={"allow": ["network"]})
    box.settings({"schemas/s.json": schema})
    box.commit({"deep/file": "x"})

    done = box.run(cwd=box.repo / "deep")

    assert done.output == [1]
    assert json.loads(box.note("schema")) == schema
    assert box.note("where") == f"{box.repo} {done.id} n"
    assert box.note("message-2").startswith(box.note("message-1"))
    assert "not-json-yet" in box.note("message-2")
    assert (done.call["plan"]["granted"], done.call["plan"]["enforced"]) == (["network"], False)
    assert (done.call["provider_session_id"], done.json["cost"]["usd"]) == (None, None)


@pytest.mark.parametrize(
    ("ending", "kind", "said"),
    [
        ("exit 75", "capacity", "is at capacity: why"),
        ("exit 9", "provider", "exited with code 9: why"),
        ("kill -9 $$", "provider", "was killed by signal 9: why"),
    ],
)
def test_a_commands_exit_decides_its_class(box, ending, kind, said):
    box.one_call()
    box.agent("a", f"echo half an answer; echo why >&2; {ending}", capacity_waits=[])
    done = box.run(code=1)
    assert (done.error["class"], done.output) == (kind, None)
    assert said in done.error["message"]


@pytest.mark.parametrize(
    ("command", "fix"), [("./agent", "chmod +x ./agent"), ("echo hi", "arguments as a list")]
)
def test_a_command_that_cannot_start_is_refused_with_the_fix(box, command, fix):
    box.one_call()
    box.commit({"agent": "#!/bin/sh\n"})
    box.settings({"agents/a.yaml": {"runtime": "command", "command": command}})
    assert fix in box.run(code=3).error["message"]


def scripted(box, script, **process):
    box.one_call(**process)
    box.settings({"agents/a.yaml": {"runtime": "scripted", "model": "opus", "script": script}})


def test_a_script_edits_and_answers_turn_by_turn_and_is_never_shown_as_a_model(box):
    first = {"write": {"a/é.txt": "1\n", "../out": "x"}, "answer": "prose", "cost_usd": 0.25}
    second = {"delete": ["README.md"], "answer": {"ok": True}, "cost_usd": 0.5}
    script = {"*": [{"error": "provider"}], "n": [first, second]}
    scripted(box, script, workspace={"access": "read-write"}, output={"format": "json"})

    done = box.run()

    assert (done.output, done.json["cost"]["usd"]) == ({"ok": True}, 0.75)
    assert done.json["files_changed"] == ["README.md", "a/é.txt"]
    assert done.call["trail"]["denied"] == [{"tool": "write", "input": {"path": "../out"}}]
    assert not (box.root / "out").exists()
    assert (done.call["runtime"], done.call["model"]) == ("scripted", None)
    assert "scripted" in done.err


def test_a_script_cannot_write_for_a_reader(box):
    scripted(box, {"*": [{"write": {"README.md": "x"}, "answer": "Tried."}]})
    done = box.run()
    assert (done.output, box.git("status", "--porcelain")) == ("Tried.", "")
    assert len(done.call["trail"]["denied"]) == 1


@pytest.mark.parametrize(
    ("script", "kind", "said"),
    [
        ({"other": [{}]}, "provider", "no turn 1 for step n"),
        ({"n": [{"error": "auth"}]}, "auth", "scripted auth error"),
        ({"n": [{"write": {"README.md/x": ""}}]}, "provider", "cannot write README.md/x"),
    ],
)
def test_a_script_fails_as_told_or_says_what_it_cannot_do(box, script, kind, said):
    scripted(box, script, workspace={"access": "read-write"})
    done = box.run(code=1)
    assert done.error["class"] == kind
    assert said in done.error["message"]
