"""Small workflows for tests of the engine, and a `claude` that plays shell lines turn by turn."""

import json
import shlex

SESSION = "11111111-1111-4111-8111-111111111111"
HANG = "exec sleep 600"
KEEP_MESSAGE = 'cat > "$NOTES/message-$AGISTER_TURN"'
WRITES = {"access": "read-write"}
COUNT_SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def say(event):
    """Return a shell line that prints the event."""
    return f"printf '%s\\n' {shlex.quote(json.dumps(event))}"


def tool(call, name, **arguments):
    block = {"type": "tool_use", "id": call, "name": name, "input": arguments}
    return say({"type": "assistant", "message": {"content": [block]}})


def tool_result(call):
    block = {"type": "tool_result", "tool_use_id": call, "content": "ok"}
    return say({"type": "user", "message": {"content": [block]}})


def result(answer="done", usd=0.25, **fields):
    """Return a line that prints a result. `usd` is the session's running total."""
    event = {"type": "result", "subtype": "success", "is_error": False, "result": answer}
    return say(event | {"total_cost_usd": usd} | fields)


def claude(box, *turns, **agent):
    """Make agent `a` a Claude Code whose nth start runs the lines of the nth turn."""
    init = say({"type": "system", "subtype": "init", "session_id": SESSION, "model": "canned"})
    for number, lines in enumerate(turns, 1):
        (box.notes / f"turn-{number}").write_text("\n".join([init, *lines]) + "\n")
    box.program(
        "claude",
        """
        [ "$1" = --version ] && exec printf '2.1.0 (Claude Code)\\n'
        n=1; while [ -e "$NOTES/message-$n" ]; do n=$((n + 1)); done
        cat > "$NOTES/message-$n"
        . "$NOTES/turn-$n"
        """,
    )
    box.settings({"agents/a.yaml": {"runtime": "claude-code", **agent}})


def scripted(box, *scenes, name="a", **agent):
    box.settings({f"agents/{name}.yaml": {"runtime": "scripted", "script": {"*": scenes}, **agent}})


def verified(box, script, verify, **process):
    """Define workflow `w` as one writing call with this verification."""
    inputs = {
        "params": {"target": {"default": "all"}},
        "values": {"at": {"source": "git.revision"}},
    }
    workspace = WRITES | {"revision": "at", "clean": True}
    box.one_call(
        script, session="resumable", input=inputs, workspace=workspace, verify=verify, **process
    )


def message(box, turn=1):
    return (box.notes / f"message-{turn}").read_bytes().decode()


def gate(name):
    """Return a shell line that waits until `$NOTES/<name>` exists."""
    return f'until [ -e "$NOTES/{name}" ]; do sleep 0.01; done'


def kinds(call):
    return [turn["kind"] for turn in call["turns"]]
