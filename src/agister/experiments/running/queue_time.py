"""The time that a run lost in the home's queue or at a usage limit, through no fault of its own."""

from contextlib import suppress
from datetime import datetime

from agister.record import events
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import LogReader
from agister.record.run_folder import RunFolder


def queued_seconds(run: RunFolder) -> float:
    """Add up the time in which a turn waited to start, and none of the run's own was live."""
    queued: set[str | None] = set()
    live: set[str | None] = set()
    total = before = 0.0
    with suppress(DamagedRun):
        for event in LogReader(run.folder).replay():
            now = datetime.fromisoformat(event.time).timestamp()
            if queued and not live:
                total += now - before
            before = now
            if isinstance(event, events.TurnQueued | events.CapacityWait):
                queued.add(event.step)
            elif isinstance(event, events.TurnStarted):
                queued.discard(event.step)
                live.add(event.step)
            elif isinstance(event, events.TurnEnded | events.StepEnded):
                queued.discard(event.step)
                live.discard(event.step)
    return total
