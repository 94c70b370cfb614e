"""Which approvals of a run wait, and how the arguments of a tool call are kept and edited."""

from typing import Any

from agister.common.jsonvalues import as_text, map_strings
from agister.common.secrets.credentials import MARK
from agister.record.model import Approval, Record

MAX_ARGUMENTS = 64_000  # characters in an event; a file of the run holds longer ones whole
_LEFT_OUT = " characters left out]"


def all_approvals(record: Record) -> list[Approval]:
    return [*record.approvals, *record.tool_approvals]


def open_approvals(record: Record) -> list[Approval]:
    """Return the approval steps and tool calls that wait for an answer."""
    if record.status != "paused":
        return []
    running = {state.step for state in record.steps if state.status == "running"}
    steps = (a for a in record.approvals if a.decision is None and a.step in running)
    return [*steps, *(a for a in record.tool_approvals if a.decision is None)]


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
    text = as_text(edited)
    if MARK in text:
        return f"the arguments hold {MARK}, which the tool would get as it is; write the value out"
    if _LEFT_OUT in text and _LEFT_OUT in as_text(approval.arguments):
        return "the arguments hold a text that was cut short for showing; write it out"
    return None
