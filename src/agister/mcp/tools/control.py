"""The tools that `--allow-run` adds."""

import time
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from agister.common.errors import AgisterError
from agister.common.text import listing
from agister.mcp.served import Served
from agister.mcp.tool import Arguments, RunName, Tool
from agister.mcp.tools.runs import Run, shown
from agister.operations.control import deliver
from agister.operations.launcher import start_detached
from agister.operations.request import confine_files, make_request
from agister.record.mailbox import ControlMessage
from agister.record.run_folder import RunFolder

_POLL = 0.2


class Starting(Arguments, Struct):
    workflow: str
    params: Annotated[
        dict[str, Any], Meta(description="By name. A file param is a path inside the worktree")
    ] = {}
    text: Annotated[dict[str, str], Meta(description="File params, given as their text")] = {}
    timeout: Annotated[str | None, Meta(description="Stop after this long, such as 10m")] = None
    max_cost_usd: Annotated[float | None, Meta(description="Start no turn past this")] = None
    label: str | None = None
    tags: list[str] = []
    metadata: dict[str, str] = {}


class Waiting(Arguments):
    run: RunName
    wait_seconds: Annotated[float, Meta(ge=0, le=50)] = 0


class Cancelling(Arguments):
    run: RunName


def start_run(served: Served, given: Starting) -> Run:
    """Start a workflow in the served worktree. This calls models, so it costs money, and it may
    change files. Returns once the run is admitted, or with the status `refused` and the reason.
    The run goes on if this server stops. Follow it with run_status."""
    _require_allowed(served, given.workflow)
    request = make_request(
        given.workflow,
        given.params,
        text=given.text,
        timeout=given.timeout,
        max_cost_usd=given.max_cost_usd,
        label=given.label,
        tags=given.tags,
        metadata=given.metadata,
    )
    record = start_detached(confine_files(request, served.directory), served.store.home)
    return shown(RunFolder(record, served.store.folder(record.run_id)))


def run_status(served: Served, given: Waiting) -> Run:
    """Show a run of an allowed workflow, after waiting up to `wait_seconds` for it to end. A
    `paused` run waits for a person, and is returned at once."""
    run, deadline = _own_run(served, given.run), time.monotonic() + given.wait_seconds
    while run.record.status == "running" and time.monotonic() < deadline:
        if served.closing.wait(_POLL):
            break
        run = served.run(run.folder.name)
    return shown(run)


def cancel_run(served: Served, given: Cancelling) -> Run:
    """Stop a live run of an allowed workflow. Returns once it has ended. Its changes so far stay
    in the worktree."""
    folder = _own_run(served, given.run).folder
    return shown(RunFolder(deliver(served.store, folder.name, ControlMessage("cancel")), folder))


def _require_allowed(served: Served, workflow: str) -> None:
    if workflow not in served.allowed:
        said = f"this server controls only {listing(served.allowed)}, not {workflow!r}"
        raise AgisterError(f"{said}; its user can add a workflow with --allow-run")


def _own_run(served: Served, name: str) -> RunFolder:
    """In another worktree, the same name may be another workflow."""
    run = served.run(name)
    record, root = run.record, served.launch().root
    _require_allowed(served, record.workflow)
    asked_in = Path(record.request.dir or record.request.cwd)
    place = record.in_place
    if not (Path(place.path) == root if place else asked_in.is_relative_to(root)):
        raise AgisterError(f"run {record.run_id} is not in {root}; read it with show_run")
    return run


TOOLS = [
    Tool(start_run, read_only=False, paged="output"),
    Tool(run_status, paged="output"),
    Tool(cancel_run, read_only=False, paged="output"),
]
