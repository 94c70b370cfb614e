"""What a lost run changed, as far as its steps recorded it. The worktree is never read."""

from typing import NamedTuple

from agister.record.model import RUN_FORK, Call, Record, is_within
from agister.reports.files import fork_around, standing_calls


class Unrecorded(NamedTuple):
    step: str
    path: str | None  # where it worked


class LostChanges(NamedTuple):
    recorded: list[Call]  # those with a patch that was not taken back
    files: list[str]
    unrecorded: list[Unrecorded]  # writers that were cut off
    in_forks: list[str]  # the steps whose changes had not left their forks


def lost_changes(record: Record) -> LostChanges:
    reverted = [state.step for state in record.steps if state.reverted]
    recorded = [
        call
        for call in standing_calls(record)
        if call.patch and not any(is_within(call.step, step) for step in reverted)
    ]
    files = sorted({path for call in recorded for path in call.result.files_changed})
    unrecorded = []
    for call in record.calls:
        if call.writes and call.status == "lost":
            place = fork_around(record, call.step) or record.in_place
            unrecorded.append(Unrecorded(call.step, place.path if place else None))
    adopted = [c.step for c in record.calls if c.kind == "adopt" and c.status == "completed"]
    changed = dict.fromkeys(c.workspace or RUN_FORK for c in record.calls if c.patch)
    in_forks = [
        name
        for name in changed
        if name != RUN_FORK and not any(is_within(step, name) for step in adopted)
    ]
    return LostChanges(recorded, files, unrecorded, in_forks)
