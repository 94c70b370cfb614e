"""The words that an agent is sent."""

import json
from collections.abc import Iterable
from typing import Any

from agister.common.exact_text import exact_bytes
from agister.engine.input_records import InputValue
from agister.plan.resolved import ResolvedProcess

# Every message starts with a fixed line: Claude Code would run one that starts with "/".
_OPENING = "You are working on one step of an Agister workflow, and nobody can answer questions."
_FOLLOW_UP = "Agister has more to tell you about this step."
NEW_SESSION = (
    "That is the conversation so far, without your tool calls. Its session could not go on, so "
    "this is a new one. Whatever you had changed is still in the worktree.\n\n"
)
_LEFT_OUT = "\n\n[The middle of the conversation is left out, for lack of room.]\n\n"
_SCOPES = {
    "candidate": "Your scope is the candidate: the change at hand, and the code that it touches.",
    "repository": "Your scope is the whole repository.",
}
_ANSWER_AGAIN = "When you have finished, give your final answer again, covering all of your work."
_JSON_ONLY = "Your final answer must be one JSON value and nothing else."


def section(tag: str, text: str, name: str | None = None) -> str:
    """Wrap the text, unchanged, in a tag that it cannot close."""
    closing, number = tag, 1
    while f"</{closing}>" in text:
        number *= 7
        closing = f"{tag}-{number}"
    label = f" name={json.dumps(name, ensure_ascii=False)}" if name else ""
    end = "" if text.endswith("\n") else "\n"
    return f"<{closing}{label}>\n{text}{end}</{closing}>"


def first_message(
    work: ResolvedProcess, instruction: str | None, inputs: list[InputValue], *, show_schema: bool
) -> str:
    workspace = work.process.workspace
    access = "Do not change any file." if workspace.access == "read-only" else ""
    if work.pins and not access:
        access = "Leave your changes uncommitted, and do not move HEAD."
    parts = [
        " ".join(filter(None, (_OPENING, _SCOPES.get(workspace.scope or ""), access))),
        instruction,
        *(section(_tag(value), value.text, value.name) for value in inputs if value.sent),
        _format(work.schema, show_schema),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _tag(value: InputValue) -> str:
    return "repository_instructions" if value.source == "instructions" else "input"


def _format(schema: Any, show_schema: bool) -> str | None:
    if schema is None:
        return None
    if not schema:
        return _JSON_ONLY
    if not show_schema:
        return "Give your final answer as the structured output that you were asked for."
    return f"{_JSON_ONLY} It must fit this JSON Schema:\n\n{json.dumps(schema, ensure_ascii=False)}"


def follow_up(*parts: str | None) -> str:
    return "\n\n".join(filter(None, (_FOLLOW_UP, *parts))) + "\n"


def output_repair(problem: str) -> str:
    again = "Give the whole answer again, corrected. Do not redo the work."
    return follow_up(f"Your answer cannot be used: {problem}", again)


def verification_repair(failure: str, command: str, log: str, instruction: str) -> str:
    if len(log) > 16_000:  # the first error is often the cause, and the summary comes last
        log = f"{log[:4_000]}\n[{len(log) - 16_000:,} characters left out]\n{log[-12_000:]}"
    return follow_up(
        f"Your work did not pass verification: {failure}.",
        section("command", command) if log else None,
        section("command_output", log) if log else None,
        instruction,
        _ANSWER_AGAIN,
    )


def guard_repair(issues: str) -> str:
    return follow_up(
        "Your change did not pass the repository's guards. It brought in these errors:",
        section("guard_errors", issues),
        "Fix each cause. An edit to guards.yaml does not change what is checked here.",
        _ANSWER_AGAIN,
    )


def answered(message: str, answer: str | None) -> str:
    """Format one exchange of a transcript, for a program that has no session to resume."""
    return f"{message}\n{section('your_answer', answer)}\n\n" if answer else f"{message}\n"


def shortened(transcript: str, room: int) -> str:
    """Cut a transcript to `room` bytes, keeping its start, with the task, and its end."""
    data = exact_bytes(transcript)
    if len(data) <= room:
        return transcript
    if (kept := room - len(_LEFT_OUT)) <= 0:
        return ""
    head, tail = data[: kept // 3], data[len(data) - (kept - kept // 3) :]
    return head.decode(errors="ignore") + _LEFT_OUT + tail.decode(errors="ignore")


def going_on(why: str, opening: str | None) -> str:
    """Write the first message of a call that an earlier run left unfinished."""
    state = "Whatever you had changed is still in the worktree. See how far you got, and finish."
    changed = opening and f"The step's instructions, as they now stand:\n\n{opening}"
    return follow_up(f"Your work on it was cut short ({why}).", state, changed)


def with_messages(text: str, messages: Iterable[str]) -> str:
    sections = [section("message", words) for words in messages]
    intro = "Whoever runs this workflow has added the following to your instructions."
    return "\n\n".join((text.rstrip("\n"), intro, *sections)) + "\n" if sections else text
