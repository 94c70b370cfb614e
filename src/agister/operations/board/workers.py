"""Start, list and stop workers for a server. A worker is a process that outlives the server."""

import subprocess
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from agister.common.durations import parse_duration
from agister.common.errors import AgisterError, BadValue
from agister.common.files import hex_of
from agister.common.home import state_folder
from agister.common.locks import locked_file
from agister.delivery.goals.actions import repository_of
from agister.delivery.goals.workers import Launch, Workers, WorkerView, WorkOptions, new_worker_id
from agister.operations.board.adding import served_directory
from agister.operations.goal_work import work_on_goals
from agister.operations.idempotency import MARKS, marks_of
from agister.operations.launcher import read_reports, start_child
from agister.operations.scope import Scope
from agister.record.redact import redacted


class NewWorker(Struct, kw_only=True, forbid_unknown_fields=True):
    dir: Annotated[str | None, Meta(description="A directory in a served repository")] = None
    parallel: Annotated[int, Meta(ge=1, le=64, description="Goals to work on at once")] = 1
    max_cost_usd: Annotated[float, Meta(gt=0, description="For all that it spends")] | None = None
    auto_accept: Annotated[bool, Meta(description="Merge each goal that passes")] = False
    verify_only: Annotated[bool, Meta(description="After a rebase, do not judge again")] = False
    publish: Annotated[bool, Meta(description="Publish each goal that passes")] = False
    watch: Annotated[bool, Meta(description="Sync the published goals until they end")] = False
    interval: Annotated[str | None, Meta(description="Between looks, such as 1m")] = None


class WorkerList(Struct):
    workers: list[WorkerView]


def served_repositories(scope: Scope) -> dict[str, Path]:
    """Map git's common directory of each served repository to the first directory in it."""
    found: dict[str, Path] = {}
    for directory in scope.directories:
        try:
            found.setdefault(str(repository_of(directory).common_dir), directory)
        except AgisterError:  # outside git there are no goals
            continue
    return found


def worker_list(scope: Scope) -> WorkerList:
    return redacted(WorkerList(Workers(scope.store.home).all()))


def start_worker(scope: Scope, body: NewWorker, key: str | None) -> WorkerView:
    """Return once it has checked the settings. A repeated key gets its worker, even if it ended."""
    home, options, directory = scope.store.home, _options(body), served_directory(scope, body.dir)
    workers, repository = Workers(home), str(repository_of(directory).common_dir)
    worker_id = new_worker_id() if key is None else hex_of(marks_of(key, body)[MARKS[0]])[:12]
    # The child holds the lock too, until it is listed, in case the server dies.
    with locked_file(state_folder(home, "starting") / "worker") as lock:
        if (worker := workers.find(worker_id)) is None:
            _refuse_second(workers, repository)
            job = {"directory": str(directory), "worker_id": worker_id, "options": options}
            child = start_child(home, {"work": job}, subprocess.PIPE, [lock])
            threading.Thread(target=child.wait, daemon=True).start()
            assert child.stdout
            with child.stdout:
                next(read_reports(child.stdout, "the worker could not start"))
            worker = workers.find(worker_id)
    assert worker
    if (worker.repository, worker.options) != (repository, options):
        cause = f"this idempotency key started worker {worker_id} with another body"
        raise AgisterError(cause, "use a new key", field="idempotency_key", category="conflict")
    return redacted(worker)


def work_here(home: Path, job: dict[str, Any], on_listed: Callable[[], None]) -> None:
    """Be the worker that `start_worker` asked for, as the whole work of this process."""
    options, launch = (
        msgspec.convert(job["options"], WorkOptions),
        Launch(job["worker_id"], on_listed),
    )
    work_on_goals(home, Path(job["directory"]), options, lambda line: None, launch)


def stop_worker(scope: Scope, worker_id: str) -> WorkerView:
    workers = Workers(scope.store.home)
    if (worker := workers.find(worker_id)) is None:
        cause = f"there is no worker {worker_id[:40]!r}"
        raise AgisterError(cause, field="worker_id", category="not_found")
    if worker.repository not in served_repositories(scope):
        cause = f"worker {worker_id} belongs to {worker.directory}, which is not served"
        fix = "start the server as `agister serve --dir DIR` to add it"
        raise AgisterError(cause, fix, field="worker_id", category="forbidden")
    if worker.status == "running":
        workers.ask_to_stop(worker_id)
    return redacted(workers.find(worker_id) or worker)


def is_at_work(worker: WorkerView) -> bool:
    """Whether it is live and takes up new goals, which a sync does not."""
    return worker.status != "ended" and worker.command == "work"


def _refuse_second(workers: Workers, repository: str) -> None:
    for worker in workers.all():
        if worker.repository == repository and is_at_work(worker):
            cause = f"worker {worker.worker_id} is already at work in {worker.directory}"
            fix = "to change its choices, stop it first"
            raise AgisterError(cause, fix, field="dir", category="conflict")


def _options(body: NewWorker) -> WorkOptions:
    if body.verify_only and not body.auto_accept:
        cause = "verifying only is a way to accept, and this worker accepts nothing"
        raise AgisterError(cause, "let it accept, or leave that out", field="verify_only")
    if body.auto_accept and body.publish:
        cause = "accepting merges a goal here, and publishing leaves that to its pull request"
        raise AgisterError(cause, "choose one of them", field="auto_accept")
    if body.interval is not None and not body.watch:
        cause = "the interval is for watching pull requests"
        raise AgisterError(cause, "watch them, or leave it out", field="interval")
    try:
        seconds = parse_duration("1m" if body.interval is None else body.interval)
    except BadValue as error:
        raise AgisterError(error.cause, error.fix, field="interval") from None
    if seconds < 1:
        raise AgisterError("the interval is too short", "give 1s or more", field="interval")
    return WorkOptions(
        parallel=body.parallel,
        max_cost_usd=body.max_cost_usd,
        auto_accept=body.auto_accept,
        verify_only=body.verify_only,
        publish=body.publish,
        watch=seconds if body.watch else None,
    )
