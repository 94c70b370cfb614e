"""What later runs need to know of the interactive sessions that were opened on a run."""

from collections.abc import Iterable

from agister.common.errors import Fix, RunError
from agister.engine.context import PendingRun
from agister.engine.limits import Limits
from agister.record import events
from agister.record.model import Record, has_unrecorded_changes
from agister.record.run_folder import readable_runs
from agister.record.store import Store

_POLL_SECONDS = 0.25


def opened_run(store: Store, record: Record) -> Record:
    """Return the run that a session opened, or else `record`, so that `last` still means it."""
    session = record.request.interactive
    if session and session.opens and store.folder(session.opens).is_dir():
        return opened_run(store, store.read(session.opens))
    return record


def sessions_on(store: Store, run_id: str, *, in_own_fork: bool = False) -> list[Record]:
    """Return the sessions that opened a run, oldest first: by default, where it had worked."""
    later = (run.record for run in readable_runs(store, reversed(store.ids(since=run_id))))
    return [
        record
        for record in later
        if (session := record.request.interactive)
        and session.opens == run_id
        and record.request.worktree == in_own_fork
    ]


def explain_changes(
    sessions: Iterable[Record],
    path: str,
    left: tuple[str | None, str | None],
    now: tuple[str | None, str | None],
) -> bool:
    """Tell whether sessions alone took the folder from the content and HEAD `left` to `now`.

    A content of None was never recorded, as its runner died, and so matches any.
    """

    def matches(recorded: tuple[str | None, str | None], seen: tuple[str | None, ...]) -> bool:
        return recorded[0] in (None, seen[0]) and recorded[1] == seen[1]

    has_moved = False
    for session in sessions:
        place = session.in_place
        if place and place.path == path and matches(left, (place.content.before, place.head)):
            content = None if has_unrecorded_changes(session) else place.content.after
            left, has_moved = (content, place.head_after), True
    return has_moved and matches(left, now)


async def wait_for_sessions(run: PendingRun, run_id: str, limits: Limits) -> None:
    """Keep a resume out while the run is open, also in a fork, which no hold of its own covers."""
    for session in sessions_on(run.store, run_id):
        if run.store.has_ended(session.run_id) or not run.store.is_live(session.run_id):
            continue
        cause = f"run {run_id} is open in a terminal, as run {session.run_id}"
        if not run.request.wait:
            wait = Fix("wait for it with {option}", "wait")
            raise RunError("in_use", cause, "leave the agent's program there", wait)
        run.recorder.emit(events.RunWaiting(cause))
        while run.store.is_live(session.run_id):
            await limits.sleep(_POLL_SECONDS)
