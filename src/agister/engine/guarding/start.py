"""Find where the change that a writer answers for begins."""

from typing import NamedTuple

from agister.engine.context import RunContext
from agister.engine.history import EarlierCall
from agister.engine.replay.rebuild import Trees
from agister.record.model import Call
from agister.record.run_folder import RunFolder


class Start(NamedTuple):
    content: str
    head: str | None


def start_of_change(run: RunContext, before: str | None, last_try: EarlierCall | None) -> Start:
    """A call that goes on from unfinished work answers for that too, as no guard has passed it."""
    workspace = run.workspace
    if commit := run.request.guards_since:
        return Start(workspace.content.of_commit(commit), commit)
    if last_try and run.history.rebuild(
        (start := _start_of(last_try.call, workspace.head)).content
    ):
        return start
    continued = _continued_runs(run)
    if continued and (call := continued[-1].record.calls[0]).status != "completed":
        start = _start_of(call, workspace.head)
        if Trees(workspace, continued).rebuild(start.content):
            return start
    assert before  # admission has required git
    return Start(before, workspace.head)


def _start_of(call: Call, head: str | None) -> Start:
    start = Start(call.content.before or "", call.head)
    if call.guards:
        start = Start(call.guards[0].since, call.guards[0].since_head)
    # If HEAD has moved, a person may have committed, and the fix would put an agent's name on that.
    return start if head == (call.head_after or call.head) else Start(start.content, head)


def _continued_runs(run: RunContext) -> list[RunFolder]:
    """Return the runs whose session this one goes on in, oldest first."""
    runs: list[RunFolder] = []
    record = run.recorder.record
    while (link := record.links.get("continued_from")) and run.store.folder(link.run).is_dir():
        runs.insert(0, RunFolder.find(run.store, link.run))
        record = runs[0].record
    return runs
