"""The tools that `--allow-run` adds."""

import time
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from agister.common.errors import AgisterError
from agister.common.text import listing
from agister.mcp.tool import Arguments, RunName, Served, Starting, Tool
from agister.mcp.tools.runs import Run, summary_of
from agister.operations.control import deliver
from agister.operations.launcher import Detached
from agister.operations.request import confine_files, make_request, options_of
from agister.operations.start_body import refuse_goal_marks
from agister.record.mailbox import ControlMessage
from agister.record.run_folder import RunFolder

_POLL = 0.2


class Waiting(Arguments):
    run: RunName
    wait_seconds: Annotated[float, Meta(ge=0, le=50)] = 0


class Cancelling(Arguments):
    run: RunName


def start_run(served: Served, args: Starting) -> Run:
    """Start a workflow in the served worktree. This calls models, so it costs money, and it may
    change files. Returns once the run is admitted, or with the status `refused` and the reason.
    The run goes on if this server stops. Follow it with run_status."""
    _require_allowed(served, args.workflow)
    refuse_goal_marks(args.metadata)
    request = make_request(args.workflow, args.params, **options_of(args))
    confined = confine_files(request, served.directories[0])
    record = Detached(served.store.home).start_blocking(confined).record
    return summary_of(served, RunFolder(record, served.store.folder(record.run_id)))


def run_status(served: Served, args: Waiting) -> Run:
    """Show a run of an allowed workflow, after waiting up to `wait_seconds` for it to end. A
    `paused` run waits for a person, and is returned at once."""
    run, deadline = _own_run(served, args.run), time.monotonic() + args.wait_seconds
    while run.record.status == "running" and time.monotonic() < deadline:
        if served.closing.wait(_POLL):
            break
        run = served.run(run.folder.name)
    return summary_of(served, run)


def cancel_run(served: Served, args: Cancelling) -> Run:
    """Stop a live run of an allowed workflow. Returns once it has ended. Its changes so far stay
    in the worktree."""
    folder = _own_run(served, args.run).folder
    record = deliver(served.store, folder.name, ControlMessage("cancel"))
    return summary_of(served, RunFolder(record, folder))


def _require_allowed(served: Served, workflow: str) -> None:
    if workflow not in served.allowed:
        message = f"this server controls only {listing(served.allowed)}, not {workflow!r}"
        fix = "its user can add a workflow with `agister mcp --allow-run NAME`"
        raise AgisterError(message, fix)


def _own_run(served: Served, name: str) -> RunFolder:
    """Return the run, if it is of an allowed workflow in the served worktree.

    In another worktree, the same name may be another workflow.
    """
    run = served.run(name)
    record, root = run.record, served.default_project().root
    _require_allowed(served, record.workflow)
    asked_in = Path(record.request.dir or record.request.cwd)
    place = record.in_place
    if not (Path(place.path) == root if place else asked_in.is_relative_to(root)):
        raise AgisterError(f"run {record.run_id} is not in {root}; read it with show_run")
    return run


TOOLS: list[Tool] = [start_run, run_status, cancel_run]
