"""An empty answer, work cut short and a broken sandbox are never a silent success."""

import pytest

from support.fakes.captured_cli import capture, replay

pytestmark = pytest.mark.slow

WRITER = {"workspace": {"access": "read-write"}}
INIT = {"type": "system", "subtype": "init", "session_id": "s"}
VERSIONS = {"opencode": "1.19.5", "pi": "1.10.0", "gemini": "0.72.0"}
BWRAP = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"


def assistant(*blocks, **fields):
    blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    return {"type": "assistant", "message": {"content": blocks}, **fields}


def result(text="", **fields):
    return {"type": "result", "subtype": "success", "is_error": False, "result": text, **fields}


def item(kind, done=True, **fields):
    return {"type": "item.completed" if done else "item.started", "item": {"type": kind, **fields}}


def codex(*items):
    return [{"type": "thread.started", "thread_id": "t"}, *items, {"type": "turn.completed"}]


def command(words, output, status="failed"):
    return item(
        "command_execution", id=words, command=words, aggregated_output=output, status=status
    )


def opencode(*texts):
    steps = (
        [
            {"type": "step_start"},
            {"type": "text", "part": {"text": text}},
            {"type": "step_finish", "part": {"reason": "stop"}},
        ]
        for text in texts
    )
    return [event for step in steps for event in step]


def pi(*texts):
    fields = {"role": "assistant", "stopReason": "stop"}
    return [
        {"type": "message_end", "message": assistant(text)["message"] | fields} for text in texts
    ]


def gemini(before, after):
    first, last = ({"type": "message", "role": "assistant", "content": t} for t in (before, after))
    return [first, {"type": "tool_use"}, last, {"type": "result", "status": "success"}]


# A turn that says one thing, uses a tool where it can, and ends with another.
SAYING = {
    "claude": lambda a, b: [INIT, assistant(a, {"type": "tool_use"}), assistant(b), result(b)],
    "codex": lambda a, b: codex(item("agent_message", text=a), item("agent_message", text=b)),
    "opencode": opencode,
    "pi": pi,
    "gemini": gemini,
}


def warnings(done):
    return [warning for warning in done.json["warnings"] if "tools.allow" not in warning]


def kept_answer(done):
    path = done.call["turns"][-1]["answer"]["path"]
    assert any(path in warning for warning in warnings(done))
    return (done.folder / path).read_text()


@pytest.mark.parametrize("cli", SAYING)
def test_an_empty_answer_fails_a_reader_and_warns_of_a_writer(box, cli):
    replay(box, cli, SAYING[cli]("", " \n"), version=VERSIONS.get(cli))
    assert "empty answer" in box.run(code=1).error["message"]

    replay(box, cli, [], SAYING[cli]("", ""), version=VERSIONS.get(cli), **WRITER)
    assert warnings(box.run()) == ["n: the agent gave an empty answer"]


@pytest.mark.parametrize("cli", SAYING)
def test_earlier_words_stand_for_a_missing_answer_with_a_warning(box, cli):
    replay(box, cli, SAYING[cli]("Two findings.", ""), version=VERSIONS.get(cli))

    done = box.run()

    assert done.output == "Two findings."
    assert "ended with no answer" in warnings(done)[0]


def test_the_advice_for_an_empty_answer_works(box):
    replay(box, "claude", [INIT, result()], [INIT, result("Four.")], retry={"max_attempts": 2})
    assert box.run().output == "Four."


def test_a_command_agent_may_say_nothing(box):
    box.one_call("true")
    assert box.run().json["warnings"] == ["n: the agent gave an empty answer"]


def test_claudes_last_message_is_the_answer_when_its_result_is_empty(box):
    aside = assistant("A subagent's words.", parent_tool_use_id="t")
    replay(box, "claude", [INIT, assistant("It is 4."), aside, result()])

    done = box.run()

    assert (done.output, done.json["warnings"]) == ("It is 4.", [])


@pytest.mark.parametrize(
    "why",
    [{"stop_reason": "max_tokens"}, {"stop_reason": "refusal"}, {"terminal_reason": "max_turns"}],
)
def test_a_success_that_claude_cut_short_fails_and_keeps_its_words(box, why):
    replay(box, "claude", [INIT, result("The first half", **why)])

    done = box.run(code=1)

    assert f"before it was done ({''.join(why.values())})" in done.error["message"]
    assert kept_answer(done) == "The first half"


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_what_was_said_before_a_crash_is_kept(box, cli):
    replay(box, cli, capture(cli, "resume-first")[:-1], then="exit 9")
    assert kept_answer(box.run(code=1)) == "first"


TASK = {"type": "system", "subtype": "task_started", "task_id": "t", "description": "make test"}
KILLED = {"type": "system", "subtype": "task_notification", "task_id": "t", "status": "stopped"}
RUNNING = item("command_execution", done=False, id="c", command="make test")


@pytest.mark.parametrize(
    ("cli", "events"),
    [
        ("claude", [INIT, TASK, result("Started.")]),
        ("claude", [INIT, TASK, result("Started."), KILLED]),
        ("codex", codex(RUNNING, item("agent_message", text="Started."))),
    ],
)
def test_work_that_the_clis_exit_ended_is_named(box, cli, events):
    replay(box, cli, events)

    done = box.run()

    assert done.output == "Started."
    assert "while `make test` still ran" in warnings(done)[0]


def test_an_answer_for_which_the_sandbox_ran_nothing_fails(box):
    answer = item("agent_message", text="No findings.")
    replay(box, "codex", codex(command("ls", BWRAP), answer))
    done = box.run(code=1)
    assert (done.error["class"], kept_answer(done)) == ("runtime", "No findings.")
    assert BWRAP in done.error["message"]

    replay(box, "codex", [], codex(command("ls", BWRAP), command("pwd", "/", "completed"), answer))
    assert BWRAP in warnings(box.run())[0]

    replay(box, "codex", [], [], codex(command("bwrap true", BWRAP), answer))
    assert warnings(box.run()) == []
