"""Decide whether a turn gave an answer. The rule is the same for every runtime."""

from typing import NamedTuple

from agister.common.text import listing, one_line
from agister.runtimes.protocol import MAX_ANSWER, TurnFault, TurnReport


class TurnOutcome(NamedTuple):
    answer: str | None  # with a fault, as much as had arrived
    fault: TurnFault | None = None
    warnings: tuple[str, ...] = ()
    is_final: bool = False  # the session is sound, and a new one would end the same way


def outcome_of(
    report: TurnReport, denied: list[str], *, wants_json: bool, must_answer: bool
) -> TurnOutcome:
    """Judge a turn. `must_answer` is for a read-only model, whose answer is all of its work."""
    answer = report.answer or ""
    if len((answer if answer.strip() else report.earlier).encode()) > MAX_ANSWER:
        too_long = TurnFault("invalid_output", "the answer is over the limit of 16 MiB")
        return TurnOutcome(None, report.fault or too_long)
    if report.fault:
        return TurnOutcome(answer or None, report.fault)
    if report.cut_short:
        message = f"the agent stopped before it was done ({report.cut_short})"
        fault = TurnFault("provider", message, fixes=("ask for less in one step",), by_agent=True)
        return TurnOutcome(answer or None, fault)
    warnings: tuple[str, ...] = ()
    if report.unfinished:
        running = listing(f"`{one_line(name, 80)}`" for name in report.unfinished)
        warnings += (f"the agent answered while {running} still ran, and that was then ended",)
    if answer.strip():
        return TurnOutcome(answer, None, warnings)
    if denied:
        message = f"the agent gave no answer after it was denied {listing(dict.fromkeys(denied))}"
        fix = "allow what it needs in the process's tools"
        fault = TurnFault("provider", message, fixes=(fix,), by_agent=True)
        return TurnOutcome(report.earlier or None, fault, is_final=True)
    if report.earlier.strip():
        message = "the agent ended with no answer, so the last thing that it said stands for one"
        return TurnOutcome(report.earlier, None, (*warnings, message))
    if wants_json:  # it is asked to repair that
        return TurnOutcome(answer, None, warnings)
    if must_answer:
        fixes = ("run it again", "give the process a retry.max_attempts above 1")
        empty = TurnFault("provider", "the agent gave an empty answer", fixes=fixes, by_agent=True)
        return TurnOutcome(None, empty)
    return TurnOutcome(answer, None, (*warnings, "the agent gave an empty answer"))
