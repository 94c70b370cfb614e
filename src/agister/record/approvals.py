"""Which approvals of a run wait, and how a tool call's arguments are kept, shown and edited."""

import json
from collections.abc import Iterator
from typing import Any

from agister.common.errors import AgisterError
from agister.common.jsonvalues import as_text, map_strings, parse_json
from agister.common.secrets.credentials import MARK
from agister.common.text import closest
from agister.record.events import ApprovalRequested, ToolApprovalRequested
from agister.record.model import Approval, Record

MAX_ARGUMENTS = 64_000  # characters in an event; a file of the run holds longer ones whole
_LEFT_OUT = " characters left out]"


def approval_of(event: ApprovalRequested) -> Approval:
    approval = Approval(event.step or "", event.question)
    if isinstance(event, ToolApprovalRequested):
        approval.id, approval.tool = event.id, event.tool
        approval.arguments, approval.can_edit = event.arguments, event.can_edit
    return approval


def all_approvals(record: Record) -> list[Approval]:
    return [*record.approvals, *record.tool_approvals]


def open_approvals(record: Record) -> list[Approval]:
    """Return the approval steps and tool calls that wait for an answer."""
    if record.status != "paused":
        return []
    running = {state.step for state in record.steps if state.status == "running"}
    steps = (a for a in record.approvals if a.decision is None and a.step in running)
    return [*steps, *(a for a in record.tool_approvals if a.decision is None)]


def naming_flag(approval: Approval) -> tuple[str, str]:
    """Return the words by which a command answers this approval alone."""
    return ("--id", approval.id) if approval.id else ("--step", approval.step)


def abridged(arguments: Any) -> Any:
    """Return arguments that fit in an event. Each text that is cut keeps both ends, and says so."""
    if len(as_text(arguments)) <= MAX_ARGUMENTS:
        return arguments
    shorter = map_strings(arguments, _without_middle)
    return shorter if len(as_text(shorter)) <= MAX_ARGUMENTS else _without_middle(as_text(shorter))


def _without_middle(text: str) -> str:
    end = MAX_ARGUMENTS // 8
    if len(text) <= 3 * end:
        return text
    return f"{text[:end]}[{len(text) - 2 * end:,}{_LEFT_OUT}{text[-end:]}"


def question_text(approval: Approval) -> str:
    """Return the question, and for a tool call its arguments on the lines below."""
    if not approval.tool:
        return approval.question
    return f"{_visible(approval.question)}\n{arguments_text(approval.arguments)}"


def arguments_text(arguments: Any) -> str:
    """Lay arguments out for reading. No value can pass for another argument, or for a prompt."""
    named = arguments if isinstance(arguments, dict) and arguments else {"arguments": arguments}
    return "\n".join(line for pair in named.items() for line in _argument_lines(*pair))


def _argument_lines(name: str, value: Any) -> Iterator[str]:
    lines = [_visible(line) for line in as_text(value, indent=2).split("\n")]
    if len(lines) == 1:
        yield f"{_visible(name)}: {lines[0]}"
    else:
        yield f"{_visible(name)}:"
        yield from (f"  | {line}" for line in lines)


def arguments_json(arguments: Any) -> str:
    """Return arguments as JSON for editing, in which every character can be seen."""
    text = json.dumps(arguments, ensure_ascii=False, indent=2)
    return "\n".join(map(_visible, text.split("\n")))


def _visible(line: str) -> str:
    """Spell out, as JSON does, each character that controls a display or takes no room."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in line)


def parse_edit(text: str) -> Any:
    """Parse arguments that a person typed."""
    fix = 'write them all, like {"command": "make test"}'
    try:
        edited = parse_json(text)
    except ValueError as error:
        raise AgisterError(f"the arguments are not JSON ({error})", fix) from None
    if edited is None:  # it would count as no edit, and the call would run as it is
        raise AgisterError("the arguments are null", fix)
    return edited


def edit_problem(approval: Approval, verb: str, edited: Any) -> str | None:
    """Say why these arguments cannot replace those of the request, if so."""
    if not approval.tool:
        return f"{approval.key} is an approval step, which has no arguments; answer without them"
    if verb != "approve":
        return "a rejected call does not run; leave the arguments out"
    if not approval.can_edit:
        return (
            f"this runtime cannot change the arguments of {approval.key}; approve the call as it "
            "is, or reject it and give what you want as the reason"
        )
    if isinstance(approval.arguments, dict) and not isinstance(edited, dict):
        return "the arguments must be a JSON object, like those of the request"
    if isinstance(approval.arguments, dict):
        dropped = [name for name in approval.arguments if name not in edited]
        for name in edited:
            if name not in approval.arguments and (meant := closest(name, dropped)):
                return f"the arguments have {name!r} where the call has {meant}; correct the name"
    text = as_text(edited)
    if MARK in text:
        return f"the arguments hold {MARK}, which the tool would get as it is; write the value out"
    if _LEFT_OUT in text and _LEFT_OUT in as_text(approval.arguments):
        return "the arguments hold a text that was cut short for showing; write it out"
    return None
