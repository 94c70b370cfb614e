"""The money and time that an attempt would have taken had it shared no call, and no queue."""

from collections.abc import Collection
from datetime import datetime
from functools import reduce

from agister.experiments.running.queue_time import queued_seconds
from agister.experiments.running.stored import StoredAttempt
from agister.record import events
from agister.record.log.reader import LogReader
from agister.record.model import Call, Cost
from agister.record.run_folder import RunFolder


def shared_calls(runs: list[RunFolder], own_runs: Collection[str]) -> list[Call]:
    """List the calls that other attempts made for these runs. A resume copies them again."""
    calls = {call.step: call for run in runs for call in run.record.calls}
    return [call for call in calls.values() if call.made_by and call.made_by not in own_runs]


def shared_cost(calls: list[Call]) -> Cost:
    return reduce(Cost.plus, (call.saved.cost for call in calls if call.saved), Cost())


def cost_alone(attempt: StoredAttempt, runs: list[RunFolder]) -> Cost:
    own = (attempt.intent.runs[run_id] for run_id in attempt.run_ids)
    return reduce(Cost.plus, own, shared_cost(shared_calls(runs, attempt.run_ids)))


def seconds_alone(runs: list[RunFolder], own_runs: Collection[str]) -> float | None:
    """Return None if one of the runs has been deleted."""
    if not runs or len(runs) < len(own_runs):
        return None
    return round(sum(max(_seconds(run, own_runs) - queued_seconds(run), 0) for run in runs), 3)


def _seconds(run: RunFolder, own_runs: Collection[str]) -> float:
    """Replay the run's steps on a clock where each shared call takes as long as it once did.

    A step starts after all that had ended before it, so the times of parallel steps do not add up.
    """
    starts: dict[str | None, tuple[float, float]] = {}  # by step: when, and the delay by then
    last_end = last_end_alone = 0.0
    for event in LogReader(run.folder).replay():
        now = datetime.fromisoformat(event.time).timestamp()
        if isinstance(event, events.StepStarted):
            starts[event.step] = now, last_end_alone - last_end
        elif isinstance(event, events.StepEnded | events.StepReused) and event.step in starts:
            began, delay = starts[event.step]
            taken = event.call if isinstance(event, events.StepReused) else None
            if taken and taken.saved and taken.reused_from not in own_runs:
                alone = began + delay + taken.saved.seconds
            else:
                alone = now + delay
            last_end, last_end_alone = now, max(last_end_alone, alone)
    return max((run.record.result.timing.seconds or 0) + last_end_alone - last_end, 0)
