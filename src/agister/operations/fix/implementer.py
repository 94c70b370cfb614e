"""Find the call that made the change which a run reviewed."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from agister.common.errors import AgisterError
from agister.operations.fix.reviewed_change import changed_lines, has_similar_line
from agister.record.index.entries import Filter
from agister.record.index.query import find_runs, runs_linked_to
from agister.record.model import Call, Record, is_within
from agister.record.run_folder import RunFolder, readable_runs
from agister.record.store import Store, is_run_id
from agister.reports.diffs import diffs_of
from agister.reports.files import changes_of

_MAX_EARLIER = 200  # runs of the worktree that are looked through
_GOES_ON = ("implementer", "continued_from", "resumed_from")


class Implementer(NamedTuple):
    run: RunFolder
    call: Call


def find_implementer(store: Store, review: RunFolder) -> Implementer | None:
    """Look in the run itself, then in those that it links to, then in its worktree's."""
    runs = chain([review], _linked(store, review.record), _earlier_writers(store, review))
    found = next(filter(None, map(_last_writer, runs)), None)
    return _latest(store, found) if found else None


def _last_writer(run: RunFolder) -> Implementer | None:
    record = run.record
    if record.request.interactive:  # what a person did there counts as their own edit
        return None
    lost = [t.step for choice in record.selections for t in choice.tries if t.verdict != "won"]
    dropped = [*lost, *(state.step for state in record.steps if state.reverted)]
    calls = [
        call
        for call in record.calls
        if call.kind == "call" and call.writes and call.turns
        if not any(is_within(call.step, step) for step in dropped)
    ]
    changing = [call for call in calls if call.result.files_changed]
    if not changing:
        return Implementer(run, calls[-1]) if calls else None
    # A later call in the same session has heard more, even if it changed nothing.
    last, session = changing[-1], changing[-1].provider_session_id
    same = [call for call in calls if session and call.provider_session_id == session]
    return Implementer(run, same[-1] if same else last)


def _linked(store: Store, review: Record) -> Iterator[RunFolder]:
    """Yield the runs that it links to, and that those link to, nearest first."""
    pending, seen = [review], {review.run_id}
    while pending:
        ids = dict.fromkeys(link.run for link in pending.pop(0).links.values())
        stored = [i for i in ids if i not in seen and is_run_id(i) and store.folder(i).is_dir()]
        seen.update(stored)
        for run in readable_runs(store, stored):
            pending.append(run.record)
            yield run


def _earlier_writers(store: Store, review: RunFolder) -> Iterator[RunFolder]:
    """Yield the worktree's earlier runs that had a part in the reviewed change, newest first."""
    record, place = review.record, review.record.in_place
    assert place
    diffs = "".join(diffs_of(review))
    reviewed = changed_lines(diffs)
    here = Filter(places=[place.path])
    entries = find_runs(store, here, limit=_MAX_EARLIER, before=record.run_id).entries
    for run in readable_runs(store, (entry.run_id for entry in entries)):
        began = run.record.in_place
        is_same_head = bool(began and began.head == place.head)
        if run.record.status == "lost":  # it lists no changes
            if is_same_head:
                yield run
        elif run.record.result.files_changed and _had_a_part(run, diffs, reviewed, is_same_head):
            yield run


def _had_a_part(
    run: RunFolder, diffs: str, reviewed: set[tuple[str, str]], is_same_head: bool
) -> bool:
    """The same file is not enough: that run's work may be long committed, or discarded."""
    if not diffs:  # the review does not say what it covers
        return True
    left_out = diffs.partition("diff --git ")[0]
    if any(f' "{path}"' in left_out for path in run.record.result.files_changed):
        return True
    try:
        written = changed_lines(run.text(changes_of(run.record)))
    except AgisterError:
        return False
    # After a commit, a similar line is as likely to be new work beside that run's.
    return bool(written & reviewed) or (is_same_head and has_similar_line(written, reviewed))


def _latest(store: Store, found: Implementer) -> Implementer:
    """Follow the runs that went on from this one, and return the last."""
    run_id = found.run.record.run_id
    linked = runs_linked_to(store, [run_id])
    later = (e.run_id for e in linked if run_id in map(e.links.get, _GOES_ON))
    newest = next(filter(None, map(_last_writer, readable_runs(store, later))), None)
    return _latest(store, newest) if newest else found
