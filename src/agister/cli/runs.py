"""`agister runs list`, `show`, `watch` and `export`."""

import signal
from argparse import Namespace
from pathlib import Path
from typing import Any

import msgspec

from agister.cli.output import emit, emit_json, table, tell
from agister.cli.progress import how_to_answer, progress_line, show_cost, summary
from agister.common.errors import EXIT_CODES, EXIT_STOPPED, AgisterError
from agister.common.home import find_home
from agister.common.text import printable, suggest
from agister.record.events import ApprovalRequested
from agister.record.log import DamagedRun
from agister.record.store import Store
from agister.record.types import Call, whole_output

_STOPS = (signal.SIGINT, signal.SIGTERM)


def list_runs(args: Namespace) -> int:
    if args.limit is not None and args.limit < 1:
        raise AgisterError("--limit must be at least 1")
    store = Store(find_home(args.home))
    entries = [_entry(store, run_id) for run_id in store.ids(args.limit)]
    if args.json:
        emit_json(entries)
    elif entries:
        rows = [
            (
                e["run_id"],
                e["workflow"] or "-",
                ",".join(e["agents"]) or "-",
                e["status"],
                show_cost(e["cost"]) if e["cost"] else "-",
            )
            for e in entries
        ]
        emit("\n".join(table([("ID", "WORKFLOW", "AGENT", "STATUS", "COST"), *rows])))
    else:
        tell(f"there is no run in {store.runs} yet")
    return 0


def _entry(store: Store, run_id: str) -> dict[str, Any]:
    try:
        record = store.read(run_id)
    except DamagedRun:
        blank = dict.fromkeys(("workflow", "error", "cost", "timing", "path"))
        return {"run_id": run_id, "status": "unreadable", "agents": [], **blank}
    return {
        "run_id": run_id,
        "workflow": record.workflow,
        "agents": list(dict.fromkeys(c.agent for c in (*record.calls, *record.running) if c.agent)),
        "status": record.status,
        "error": record.result.error,
        "cost": record.result.cost,
        "timing": record.result.timing,
        "path": record.in_place and record.in_place.path,
    }


def show(args: Namespace) -> int:
    store = Store(find_home(args.home))
    record = store.read(store.find(args.run))
    if args.step is None:
        emit_json(record)
        return 0
    calls = {call.step: call for call in (*record.calls, *record.running)}
    if args.step not in calls:
        raise AgisterError(
            f"run {record.run_id} has no step {args.step!r}; {suggest(args.step, calls)}"
        )
    emit_json(_with_output(calls[args.step], store.folder(record.run_id)))
    return 0


def _with_output(call: Call, folder: Path) -> Call:
    output = whole_output(call, lambda kept: (folder / kept.path).read_bytes().decode())
    return msgspec.structs.replace(call, result=msgspec.structs.replace(call.result, output=output))


def watch(args: Namespace) -> int:
    from agister.evidence.follow import follow

    store = Store(find_home(args.home))
    run_id = store.find(args.run)
    for number in _STOPS:
        signal.signal(number, signal.default_int_handler)
    try:
        for event, so_far in follow(store.folder(run_id)):
            if isinstance(event, ApprovalRequested) and not event.answered:
                emit(printable(how_to_answer(store.home, run_id, event.step or "", event.question)))
            elif line := progress_line(event, so_far):
                emit(printable(line))
    except KeyboardInterrupt:
        tell(f"stopped watching; run {run_id} is not affected")
        return EXIT_STOPPED
    record = store.read(run_id)
    emit(printable("\n".join(summary(record))))
    return EXIT_CODES[record.status]


def export(args: Namespace) -> int:
    from agister.evidence.export import export_runs

    received: list[int] = []
    for number in _STOPS:
        signal.signal(number, lambda number, frame: received.append(number))

    def checkpoint() -> None:
        if received:
            raise KeyboardInterrupt

    outcomes = set()
    to = Path(args.to) if args.to else None
    for done in export_runs(Store(find_home(args.home)), args.runs, to, checkpoint):
        emit(f"{done.run_id}  {done.outcome}  {done.detail}")
        outcomes.add(done.outcome)
    status = (
        "failed" if "FAILED" in outcomes else "refused" if "REFUSED" in outcomes else "completed"
    )
    return EXIT_CODES[status]
