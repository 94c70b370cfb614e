"""Events as lines of text."""

from collections.abc import Iterator
from pathlib import Path

from agister.cli.output import command_line
from agister.cli.terminal.councils import council_line
from agister.cli.terminal.forks import apply_line, fork_line, try_tables
from agister.common.durations import show_duration
from agister.common.jsonvalues import as_text
from agister.common.text import count, listing, one_line
from agister.record import events as e
from agister.record.approvals import naming_flag, question_text
from agister.record.costs import show_cost
from agister.record.model import (
    Approval,
    Attempt,
    Binding,
    Call,
    GuardCheck,
    Record,
    Result,
    Reuse,
    Spend,
    spend_of,
)
from agister.settings.problems import newer_version_line

MAX_TABLES = 3
_TURN_KINDS = {
    "output_repair": "repairing its answer",
    "verification_repair": "repairing in the same session",
    "guard_repair": "repairing what the guards found",
    "follow_up": "going on after its answer",
    "recovery": "resuming after going stale",
    "retry": "trying again",
}


def show_agent(binding: Binding) -> str:
    runtime = "scripted, no model" if binding.runtime == "scripted" else binding.runtime
    return f"{binding.agent} ({', '.join(filter(None, (runtime, binding.model)))})"


def show_spend(result: Result) -> str:
    tokens = result.cost.tokens
    total = sum(filter(None, (tokens.input, tokens.cached, tokens.output)))
    spend = f"{show_duration(result.timing.seconds or 0)}, {show_cost(result.cost)}"
    return f"{spend}, {count(total, 'token')}" if total else spend


def _outlay(call: Call) -> str:
    if call.kind == "adopt":
        return f"{count(len(call.result.files_changed), 'file')} changed"
    return show_spend(call.result)


def _attempt_line(attempt: Attempt) -> str:
    what = f"verification {attempt.number}" if attempt.number else "baseline"
    if attempt.stopped:
        return f"{what} stopped"
    line = f"{what} failed: {attempt.failure}" if attempt.failure else f"{what} passed"
    if attempt.quick and attempt.quick.unused:
        return f"{line} (no quick verdict: {one_line(attempt.quick.unused, 200)})"
    return line


def _guards_line(check: GuardCheck) -> str:
    if not check.errors:
        return f"guards passed ({', '.join(check.guards)})"
    first = check.issues[0]
    what = ": ".join(filter(None, (first.file, first.message)))
    return f"guards found {count(check.errors, 'new error')}: {one_line(what, 200)}"


def _call_line(event: e.Event, record: Record) -> str | None:
    match event:
        case e.RunWaiting():
            return f"waiting: {event.reason}"
        case e.WorktreeRunReaped():
            return f"run {event.run_id} had lost its runner, and is now recorded as lost"
        case e.RunAdmitted():
            return f"run {record.run_id}: {record.workflow} in {event.in_place.path}"
        case e.CallStarted() if event.adopts:
            return f"adopting the changes of {event.adopts}"
        case e.CallStarted() if event.command is not None:
            return f"started `{one_line(event.command, 120)}`"
        case e.CallStarted():
            return f"started {event.process or 'asking'} on {show_agent(event.binding)}"
        case e.TurnStarted() if event.kind in _TURN_KINDS:
            return f"turn {event.number}: {_TURN_KINDS[event.kind]}"
        case e.SessionStarted() if event.key_source not in (None, "none"):
            return f"paying with the key from {one_line(event.key_source or '')}"
        case e.ToolCalled():
            return one_line(f"{event.tool} {event.summary}", 120)
        case e.McpCalled(mcp=made):
            return one_line(f"{made.server} {made.tool} {made.status} in {made.seconds:.3f}s", 200)
        case e.Touched():
            return f"touched {one_line(event.path, 4096)}"
        case e.PermissionDenied():
            return f"denied {one_line(event.tool)} {one_line(as_text(event.input), 200)}"
        case e.HostRefused():
            return f"the sandbox refused {one_line(event.host)}:{event.port}"
        case e.OutputInvalid():
            return f"invalid answer: {one_line(event.problem)}"
        case e.TurnStale():
            return f"stale: {event.stale}"
        case e.CapacityWait():
            return f"waiting {show_duration(event.seconds)}: {one_line(event.reason)}"
        case e.BudgetWait():
            return "waiting for room in the budget, which running turns have reserved"
        case e.TurnQueued():
            return f"queued, number {event.position}: {one_line(event.reason, 500)}"
        case e.AgentFallback():
            return f"falling back to {show_agent(event.binding)}: {one_line(event.reason)}"
        case e.GuardsChecked():
            return _guards_line(event.check)
        case e.VerificationStarted():
            return f"verifying: {one_line(event.command, 120)}"
        case e.VerificationEnded():
            return _attempt_line(event.attempt)
        case e.StepEnded() if record.calls and record.calls[-1].step == event.step:
            ended = f"{event.status} ({_outlay(record.calls[-1])})"
            # The summary gives one error, and among several calls it may not be this one.
            several = len(record.calls) + len(record.running) > 1
            return f"{ended}: {one_line(event.error.message)}" if event.error and several else ended
    return None


def _flow_line(event: e.Event) -> str | None:
    match event:
        case e.StepEnded(status="skipped"):
            return "skipped"
        case e.PassStarted():
            return f"pass {event.number}"
        case e.ItemStarted():
            return f"item {event.number}: {one_line(as_text(event.item), 120)}"
        case e.BranchTaken():
            return f"arm {event.arm}" if event.arm else "no arm fits"
        case e.LoopStopped():
            return f"stopped after pass {event.passes} ({event.stopped})"
        case e.StepReused() if event.call.status == "completed":
            return "reused"
        case e.StepReused():
            return f"{event.call.status} earlier, which stands"
        case e.ReuseMissed():
            return f"not reused: {event.reason}"
        case e.VerificationRepeated():
            return f"verifying again: {event.reason}"
        case e.RewindSaved():
            return f"rewinding {listing(event.files)}; {event.patch.path} restores it"
        case e.StepReverted():
            return "its changes were taken back"
        case e.ApprovalAnswered():
            return event.decision + (f": {one_line(event.reason)}" if event.reason else "")
        case e.ToolApprovalEnded():
            edited = "" if event.edited_args is None else f" as {as_text(event.edited_args)}"
            because = f": {one_line(event.reason)}" if event.reason else ""
            return one_line(f"{event.id} {event.decision}{edited}", 400) + because
        case e.CancelRequested():
            return "cancelling"
        case e.RunPaused():
            return "paused: nothing new starts until the run is resumed"
        case e.StepHeld():
            return f"holding {event.target}: it starts nothing new until it is released"
        case e.StepsReleased() if event.targets:
            return f"released {listing(event.targets)}"
        case e.RunUnpaused():
            return "going on"
        case e.SessionWasOpened():
            return f"goes on in the session that was opened by hand, as run {event.run_id}"
        case e.MessageReceived():
            return f"message for {event.message.step or 'all'}: {one_line(event.message.text)}"
    return council_line(event)


def show_question(approval: Approval) -> str:
    text = question_text(approval)
    return text.replace("\n", "\n      ") if approval.tool else text


def how_to_answer(home: Path, run_id: str, approval: Approval) -> str:
    yes, no = (
        command_line(home, "runs", verb, run_id, *naming_flag(approval))
        for verb in ("approve", "reject")
    )
    edit = [f"{yes} --args JSON"] if approval.can_edit else []
    question = f"[{approval.step}] waiting for approval: {show_question(approval)}"
    return "\n    ".join((question, yes, *edit, no))


def _steps_taken(reuse: Reuse) -> str:
    commands = f" and {count(reuse.commands, 'command')}" if reuse.commands else ""
    return f"{count(reuse.calls, 'call')}{commands}"


def _money_and_time(spend: Spend) -> str:
    is_unknown = spend.cost.usd is None and not spend.cost.known_usd
    cost = "an unknown cost" if is_unknown else show_cost(spend.cost)
    return f"{cost} and {show_duration(spend.seconds)}"


def show_saving(reuse: Reuse) -> str:
    return f"{_steps_taken(reuse)}, {_money_and_time(reuse.saved)}"


def warning_line(event: e.Event) -> str | None:
    if not isinstance(event, e.WarningRaised):
        return None
    return ": ".join(filter(None, ("warning", event.step, event.message)))


def progress_line(event: e.Event, record: Record) -> str | None:
    if isinstance(event, e.ToolEnded):  # the most frequent event, so it skips the matches
        return None
    words = _call_line(event, record) or _flow_line(event) or fork_line(event, record)
    return f"[{event.step}] {words}" if words and event.step else words or warning_line(event)


def _totals(record: Record) -> Iterator[str]:
    result, reuse = record.result, record.result.reuse
    yield from try_tables(record, MAX_TABLES)
    if reuse and record.carried:
        total = _money_and_time(record.carried.plus(spend_of(result)))
        yield f"{_steps_taken(reuse)} stood from run {reuse.run}; {total} spent in all"
    elif reuse:
        yield f"reuse of run {reuse.run} saved {show_saving(reuse)}"
    files = len(result.files_changed)
    changed = f", {count(files, 'file')} changed" if files else ""
    yield f"run {record.run_id} {record.status} ({show_spend(result)}{changed})"
    if line := apply_line(record):
        yield line


def summary(record: Record, *, quiet: bool = False) -> list[str]:
    """Give a run's totals and its error. Its warnings were shown when they were raised."""
    lines = [] if quiet or record.status == "refused" else list(_totals(record))
    if error := record.result.error:
        where = f" in {error.step}" if error.step and len(record.calls) > 1 else ""
        lines.append(f"agister: {record.status}{where} ({error.kind}): {error.message}")
        if error.unknown:
            lines.append(newer_version_line(error.unknown))
    return lines
