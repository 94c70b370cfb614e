"""Tell from an attempt's runs whether it is cut off, is a fault, or is to be graded."""

import errno
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from agister.common.files import MIB
from agister.engine.replay.tolerated import gone_past
from agister.experiments.running.queue_time import queued_seconds
from agister.record import events
from agister.record.errors import details_of, message_of
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import LogReader
from agister.record.model import Call, Error, Record
from agister.record.run_folder import RunFolder

_OUTAGES = ("provider", "auth", "capacity")
_NOT_THE_WORKS = ("settings", "input", "in_use", "worktree", "runtime", "baseline", "reuse", "link")
_CANNOT_BEGIN = (os.EX_TEMPFAIL, 127)  # the second is a shell's "not found"
_FULL_DISK = 64 * MIB
_NO_ROOM = [os.strerror(number).lower() for number in (errno.ENOSPC, errno.EDQUOT)]
_MOST_RESUMES = 3  # of one call, after an outage
_MOST_QUEUED = 0.1  # the part of its time that a run may lose in the queue, and time out fairly


def was_stopped(record: Record) -> bool:
    """Whether the run was cancelled, or its runner died."""
    return record.result.error is not None and record.result.error.kind in ("cancelled", "lost")


def is_for_lack_of_room(error: Error | None) -> bool:
    """Go by the error's words, since there may be room again when it is read."""
    if error is None or error.kind != "storage":
        return False
    return any(words in message_of(error, {}).lower() for words in _NO_ROOM)


def is_disk_full(home: Path) -> bool:
    return shutil.disk_usage(home).free < _FULL_DISK


def is_out_of_share(record: Record, own_cap: float | None) -> bool:
    """Whether the run ended at its part of `--max-cost`. `own_cap` is the variant's limit."""
    limit = details_of(record.result.error).limit if record.result.error else None
    is_capped = limit is not None and (limit.scope, limit.name) == ("run", "max_cost_usd")
    return is_capped and record.request.max_cost_usd != own_cap


def outage_to_outlast(runs: Sequence[RunFolder]) -> Error | None:
    """Return the outage that ended the last run, if a resume would keep work and skip none.

    A resume does not try again a call that the workflow went past. One that keeps ending at the
    same call may have a session that its provider will never take.
    """
    last, error = runs[-1].record, runs[-1].record.result.error
    if error is None or error.kind not in _OUTAGES:
        return None
    met = {call.step for call in last.calls if _met_an_outage(call)}
    if error.step not in met or not met.isdisjoint(gone_past(last)):
        return None
    endings = [run.record.result.error for run in runs]
    tries = sum(bool(e and e.kind in _OUTAGES and e.step == error.step) for e in endings)
    calls = (call for run in runs for call in run.record.calls if not call.reused_from)
    has_paid = last.request.resume or any(  # a person may have deleted the run that paid
        call.turns and (call.status == "completed" or call.result.cost.known_usd) for call in calls
    )
    return error if has_paid and tries <= _MOST_RESUMES else None


def fault_in(runs: Sequence[RunFolder], home: Path) -> Error | None:
    """Return the error that says nothing of the variant, in a run or the last of its resumes.

    An outage counts even if the workflow went on. Any other error counts only if nothing has
    worked in the checkout yet, since an agent can cause those: by removing `.git`, or a file that
    a later step reads.
    """
    last, error = runs[-1].record, runs[-1].record.result.error
    if outage := next(filter(_met_an_outage, last.calls), None):
        return outage.result.error
    if error and len(last.calls) == 1 and _could_not_begin(last.calls[0]):
        return error
    if _timed_out_in_a_wait(runs[-1]):
        return Error("capacity", "its time ran out while it waited for capacity")
    if _timed_out_after_a_delay(runs):
        return Error("capacity", "its time ran out after an outage or a long wait for capacity")
    if error and error.kind == "storage" and is_disk_full(home):
        return error
    if error is None or any(_has_worked(call) for run in runs for call in run.record.calls):
        return None
    return error if error.kind in (*_NOT_THE_WORKS, "setup", "storage") else None


def _timed_out_in_a_wait(run: RunFolder) -> bool:
    """Whether a call was in the home's queue, or waited for its provider, when its time ran out."""
    errors = {call.step: call.result.error for call in run.record.calls}
    late = {step for step, error in errors.items() if error and error.kind == "timeout"}
    waiting: set[str | None] = set()
    with suppress(DamagedRun):
        for event in LogReader(run.folder).replay() if late else ():
            if isinstance(event, events.TurnQueued | events.CapacityWait):
                waiting.add(event.step)
            elif isinstance(event, events.TurnStarted):
                waiting.discard(event.step)
    return bool(waiting & late)


def _timed_out_after_a_delay(runs: Sequence[RunFolder]) -> bool:
    error = runs[-1].record.result.error
    limit = details_of(error).limit if error and error.kind == "timeout" else None
    if limit is None or limit.scope != "run":
        return False
    if any(_met_an_outage(call) for run in runs for call in run.record.calls):
        return True  # a CLI retries for minutes before it gives up, and a resume counts those
    return sum(map(queued_seconds, runs)) > _MOST_QUEUED * limit.value


def _met_an_outage(call: Call) -> bool:
    if (error := call.result.error) is None:
        return False
    turn = call.turns[-1] if call.turns else None
    if error.kind == "runtime":  # as its CLI has reported, unlike a program that is gone
        return turn is not None and turn.exit_code is not None
    if call.runtime == "command" and call.patch:  # a program can claim anything by its exit code
        return False
    return error.kind in _OUTAGES and not (turn and turn.by_agent)


def _could_not_begin(call: Call) -> bool:
    """Whether a script changed nothing, and says that it lacks a program or met a usage limit."""
    if call.kind == "command":
        output = call.result.output
        code = output.get("exit_code") if isinstance(output, dict) else None
    else:
        code = call.turns[0].exit_code if call.runtime == "command" and call.turns else None
    return code in _CANNOT_BEGIN and call.result.error is not None and not call.patch


def _has_worked(call: Call) -> bool:
    if call.kind == "call":
        return any(turn.exit_code is not None or turn.status == "lost" for turn in call.turns)
    # A command that has run is refused too, if git cannot read what it left.
    return call.status != "refused" or bool(call.result.output or call.result.artifacts)
