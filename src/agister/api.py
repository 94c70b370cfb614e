"""The Python API: the same engine as the command line, with nothing printed."""

import asyncio
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from agister.common.errors import AgisterError
from agister.common.home import find_home
from agister.engine.launcher import InProcess
from agister.engine.project import project_in
from agister.operations.apply.run import Applied, apply_run
from agister.operations.control import answer
from agister.operations.last_run import run_to_steer
from agister.operations.request import following_images, make_request
from agister.plan.check import Report, check_settings
from agister.plan.resolver import Resolver
from agister.record.events import Event
from agister.record.index.entries import Entry as RunEntry
from agister.record.log.codec import EVENTS, encode
from agister.record.log.reader import has_log
from agister.record.model import Record
from agister.record.run_folder import RunFolder
from agister.record.store import Store, read_folder
from agister.reports.listing import RunQuery, runs_fitting

__all__ = [
    "AgisterError",
    "Applied",
    "Record",
    "Report",
    "RunEntry",
    "apply",
    "approve",
    "check",
    "list_runs",
    "open_record",
    "reject",
    "run",
    "run_async",
]

StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """Each means what the flag of `agister run` with the same name means."""

    text: Mapping[str, str]
    home: StrPath
    dir: StrPath
    timeout: float | str
    max_cost_usd: float
    allow_dirty: bool
    wait: bool
    worktree: bool
    sandbox: bool
    agent: str | Mapping[str, str]
    model: str | Mapping[str, str]
    fail_if: str
    settings_from: str
    continue_run: str
    goal: str
    answers: str
    reuse: StrPath
    rewind: bool
    label: str
    tags: Sequence[str]
    metadata: Mapping[str, str]


async def run_async(
    workflow: str,
    params: Mapping[str, Any] | None = None,
    *,
    on_event: Callable[[dict[str, Any]], object] | None = None,
    **options: Unpack[Options],
) -> Record:
    """Run a workflow and return its record, whatever its status.

    Cancelling the task ends the agents and records the run as interrupted. `on_event` is called
    with each event, as the log has it. If it raises, the run is cancelled and this raises too.
    """
    launcher = InProcess(find_home(options.pop("home", None)))
    request = following_images(make_request(workflow, params or {}, **options))
    failures: list[Exception] = []

    def observe(event: Event, record: Record) -> None:
        try:
            if on_event and not failures:
                on_event(json.loads(encode(event)))
        except Exception as error:
            failures.append(error)
            task.cancel()

    async def start_and_wait() -> Record:
        return await (await launcher.start(request, observe)).wait()

    task = asyncio.ensure_future(start_and_wait())
    try:
        return await task
    finally:
        if failures:
            raise failures[0]


def run(
    workflow: str, params: Mapping[str, Any] | None = None, **options: Unpack[Options]
) -> Record:
    """Do what `run_async` does, for a caller with no event loop."""
    _refuse_in_event_loop("agister.run_async(...)")
    return asyncio.run(run_async(workflow, params, **options))


def check(*, dir: StrPath = ".", home: StrPath | None = None) -> Report:
    """Return every problem and warning in the settings that a run launched in `dir` would use."""
    return check_settings(Resolver(project_in(Path(dir), find_home(home)).settings))


def open_record(run: StrPath, *, home: StrPath | None = None) -> Record:
    """Return a run's record, named by its id, `last`, a unique part of its id, or its folder."""
    return _open_run(run, home).record


def list_runs(*, home: StrPath | None = None, **query: Unpack[RunQuery]) -> list[RunEntry]:
    """Return the runs that fit, newest first, as `agister runs list` does."""
    return runs_fitting(Store(find_home(home)), query)


def apply(
    run: StrPath,
    *,
    step: str | None = None,
    dir: StrPath | None = None,
    home: StrPath | None = None,
    unverified: bool = False,
) -> Applied:
    """Do what `agister runs apply` does. A conflict is returned, as the `outcome` "conflict"."""
    store, directory = Store(find_home(home)), None if dir is None else Path(dir)
    stored = _open_run(run, home)
    return apply_run(store, stored, step=step, directory=directory, unverified=unverified)


def approve(
    run: str,
    id: str | None = None,
    *,
    reason: str | None = None,
    edited_args: Any = None,
    home: StrPath | None = None,
) -> Record:
    """Do what `agister runs approve` does. `id` is a tool call's, or an approval step's name."""
    _refuse_in_event_loop("asyncio.to_thread(agister.approve, ...)")
    store = Store(find_home(home))
    run_id = run_to_steer(store, run)
    return answer(store, run_id, "approve", key=id, reason=reason, edited_args=edited_args)


def reject(
    run: str, id: str | None = None, *, reason: str | None = None, home: StrPath | None = None
) -> Record:
    """Do what `agister runs reject` does."""
    _refuse_in_event_loop("asyncio.to_thread(agister.reject, ...)")
    store = Store(find_home(home))
    return answer(store, run_to_steer(store, run), "reject", key=id, reason=reason)


def _refuse_in_event_loop(instead: str) -> None:
    """Refuse to block a loop, which may be the one that the run needs."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return
    raise AgisterError(f"an event loop is running here; use `await {instead}`")


def _open_run(run: StrPath, home: StrPath | None) -> RunFolder:
    if not isinstance(run, str) or os.sep in run:
        if not has_log(Path(run)):
            raise AgisterError(f"{run} is not a run's folder: it has no {EVENTS}")
        return RunFolder(read_folder(Path(run)), Path(run).absolute())
    store = Store(find_home(home))
    run_id = store.find(run)
    return RunFolder(store.read(run_id), store.folder(run_id))
