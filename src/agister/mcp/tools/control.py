"""The tools that `--allow-run` adds."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta, structs

from agister.common.errors import AgisterError
from agister.common.text import listing
from agister.delivery.goals.model import RUN_MARKS
from agister.mcp.tool import Arguments, RunName, Served, Starting, Tool
from agister.mcp.tools.runs import Run, summary_of
from agister.operations.control import deliver
from agister.operations.last_run import run_to_open, run_to_steer
from agister.operations.launcher import Detached
from agister.operations.request import confine_files, make_request, options_of
from agister.operations.start import continuation
from agister.operations.start_body import refuse_goal_marks
from agister.record.mailbox import ControlMessage
from agister.record.model import LIVE, Record, has_unrecorded_changes
from agister.record.request import Request
from agister.record.run_folder import RunFolder
from agister.record.store import Store

_POLL = 0.2


class Waiting(Arguments):
    run: RunName
    wait_seconds: Annotated[float, Meta(ge=0, le=50)] = 0


class Cancelling(Arguments):
    run: RunName


class Resuming(Arguments):
    run: RunName
    timeout: Annotated[str | None, Meta(description="A new limit, counting the time used")] = None
    max_cost_usd: Annotated[float | None, Meta(description="A new limit on all spent")] = None
    allow_dirty: Annotated[bool, Meta(description="Changes since it stopped are meant")] = False


def start_run(served: Served, args: Starting) -> Run:
    """Start a workflow in the served worktree. This calls models, so it costs money, and it may
    change files. Returns once the run is admitted, or with the status `refused` and the reason.
    The run goes on if this server stops. Follow it with run_status."""
    _require_allowed(served, args.workflow)
    refuse_goal_marks(args.metadata)
    request = make_request(args.workflow, args.params, **options_of(args))
    return _start(served, confine_files(request, served.directories[0]))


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


def resume_run(served: Served, args: Resuming) -> Run:
    """Go on with a failed, interrupted or lost run of an allowed workflow, as a new run that pays
    only for unfinished steps. Returns as start_run does. It answers no approval, ends no pause,
    and lifts no limit that the workflow sets."""
    stopped = _own_run(served, args.run, run_to_open).record
    if stopped.status in LIVE:
        fix = "only a person ends a pause or answers an approval; follow it with run_status"
        raise AgisterError(f"run {stopped.run_id} is {stopped.status}", fix)
    if stopped.metadata.keys() >= RUN_MARKS:
        raise AgisterError(f"run {stopped.run_id} belongs to a goal", "ask the user to retry that")
    limits = {"timeout": args.timeout, "max_cost_usd": args.max_cost_usd}
    request = continuation(
        served.store,
        stopped.run_id,
        timeout=args.timeout,
        max_cost_usd=args.max_cost_usd,
        allow_dirty=args.allow_dirty,
        wait=False,
        guardrails={},
    )
    _keep_approvals_true(served, request)
    # Only a limit that a person gave stands in for the workflow's own.
    replaced = [name for name in request.replaced_limits if limits.get(name) is None]
    request = structs.replace(request, confined=True, wait=False, replaced_limits=replaced)
    return _start(served, request)


def _keep_approvals_true(served: Served, request: Request) -> None:
    """Refuse a resume that would carry a person's yes over to files that they have not seen."""
    assert request.resume is not None
    stopped = served.run(request.resume).record
    places = (None, *(fork.name for fork in stopped.forks))
    if not (request.accept_changes or any(has_unrecorded_changes(stopped, p) for p in places)):
        return
    for record in _chain(served, stopped):
        if any(approval.decision == "approved" for approval in record.approvals):
            cause = f"a person approved a step of run {stopped.run_id}"
            fixes = ("ask them to resume it", "start a new run, which asks again")
            raise AgisterError(f"{cause}, and its files may have changed", *fixes)


def _chain(served: Served, record: Record) -> Iterator[Record]:
    """Yield a run and those that it resumes, up to a deleted one, which passes on no answer."""
    yield record
    kept = set(served.store.ids())
    while (earlier := record.request.resume) and earlier in kept:
        yield (record := served.run(earlier).record)


def _start(served: Served, request: Request) -> Run:
    record = Detached(served.store.home).start_blocking(request).record
    return summary_of(served, RunFolder(record, served.store.folder(record.run_id)))


def _require_allowed(served: Served, workflow: str) -> None:
    if workflow not in served.allowed:
        message = f"this server controls only {listing(served.allowed)}, not {workflow!r}"
        fix = "its user can add a workflow with `agister mcp --allow-run NAME`"
        raise AgisterError(message, fix)


def _own_run(
    served: Served, name: str, find: Callable[[Store, str], str] = run_to_steer
) -> RunFolder:
    """Return the run, if it is of an allowed workflow in the served worktree.

    In another worktree, the same name may be another workflow.
    """
    run = served.run(find(served.store, name) if name == "last" else name)
    record, root = run.record, served.default_project().root
    _require_allowed(served, record.workflow)
    asked_in = Path(record.request.dir or record.request.cwd)
    place = record.in_place
    if not (Path(place.path) == root if place else asked_in.is_relative_to(root)):
        raise AgisterError(f"run {record.run_id} is not in {root}; read it with show_run")
    return run


TOOLS: list[Tool] = [start_run, run_status, cancel_run, resume_run]
