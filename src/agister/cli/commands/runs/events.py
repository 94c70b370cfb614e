"""`agister runs events`."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from agister.cli.options import add_run_and_json, store_of
from agister.cli.output import (
    print_json,
    print_lines,
    print_note,
    print_report,
    table,
)
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError
from agister.common.jsonvalues import as_text
from agister.common.text import one_line
from agister.record.approvals import open_approvals
from agister.record.costs import show_cost
from agister.record.log.codec import DamagedRun
from agister.record.log.pages import damage_at, json_events
from agister.record.log.reader import DamagedLine, LogReader
from agister.record.model import Record, calls_by_step
from agister.record.run_folder import folder_named
from agister.record.store import read_folder
from agister.reports.files import check_step, record_at

# Only --json shows these fields.
_JSON_ONLY = {
    *("seq", "time", "type", "step", "prev", "schema", "agister_version", "key", "argv", "site"),
    *("layers", "content", "head", "order", "tool_use_id", "session_cost"),
    *("stdout_digest", "stderr_digest"),
}
# A line shows a structure by the first of these parts that it has.
_NAMING = ("message", "failure", "workflow", "name", "ref", "agent", "path", "text", "usd", "step")
# These structures are all that their events hold, so a line shows several of their parts.
_OPENED = {
    "fork": ("status", "error", "files_changed", "patch", "path"),
    "selection": ("winner", "judge", "reason"),
}


def add_arguments(parser: Parser) -> None:
    add_run_and_json(parser)
    parser.value("--after", "N", "only events after number N", type=int)
    parser.value("--step", "NAME", "only this step, and those inside it")
    parser.value("--limit", "N", "print only the first N events", type=int)
    parser.value("--at", "N", "print the run's state as it was at event N", type=int)


def run(args: Arguments) -> None:
    folder = folder_named(store_of(args), args.run)
    if args.at is not None:
        _state(folder, args)
        return
    for flag, value, least in (("--after", args.after, 0), ("--limit", args.limit, 1)):
        if value is not None and not least <= value < 2**63:
            raise AgisterError(f"{flag} must be a count from {least}, not {value}")
    if args.step is not None:
        with suppress(DamagedRun):  # what is left of its events can still be shown
            check_step(read_folder(folder), args.step)
    _list(folder, args)


def _list(folder: Path, args: Arguments) -> None:
    events, has_more, problem = [], False, None
    reader = LogReader(folder)
    items = json_events(reader, args.after or 0, args.step)
    try:
        for item in islice(items, args.limit):
            if args.json:
                events.append(item.event)
            else:
                print_lines([_line(item.event)])
        has_more = next(items, None) is not None
    except DamagedLine:
        problem = damage_at(reader)
    if args.json:
        page = {"run_id": folder.name, "events": events, "has_more": has_more}
        print_json(page | {"torn_tail": reader.torn, "problem": problem})
    elif has_more:
        print_note(f"there are more; go on with --after {item.event['seq']}")
    elif reader.torn:
        print_note("the last line is not whole: it is being written, or the runner died")
    if problem:
        raise DamagedRun(problem)


def _line(event: dict[str, Any]) -> str:
    clock, kind = as_text(event.get("time"))[11:23], one_line(as_text(event.get("type")), 40)
    step = f"[{one_line(as_text(event['step']))}] " if event.get("step") else ""
    fields = ((name, _gist(value)) for name, value in _fields(event) if name not in _JSON_ONLY)
    text = "  ".join(f"{name}={one_line(gist, 100)}" for name, gist in fields if gist)
    return f"{event['seq']:>4}  {clock}  {kind:<20}  {step}{one_line(text, 240)}".rstrip()


def _fields(event: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in event.items():
        if name in _OPENED and isinstance(value, dict):
            yield from ((part, value.get(part)) for part in _OPENED[name])
        else:
            yield name, value


def _gist(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_gist, value[:20]))
    if isinstance(value, dict):
        if "usd" in value:
            return "unknown" if value["usd"] is None else f"${value['usd']}"
        if named := next((value[name] for name in _NAMING if value.get(name)), None):
            return as_text(named)
        if "agent" in value or "failure" in value:  # a command's binding, or a check that passed
            return "passed" if "failure" in value and not value.get("stopped") else ""
    return "" if value is None or value is False or value == {} else as_text(value)


def _state(folder: Path, args: Arguments) -> None:
    if any(value is not None for value in (args.after, args.step, args.limit)):
        fix = "give no --after, --step, --limit"
        raise AgisterError("--at shows the whole run at one event", fix)
    record = record_at(folder, args.at)
    print_report(record, _state_lines(record), as_json=args.json)


def _state_lines(record: Record) -> Iterator[str]:
    state = f"{record.status}, {show_cost(record.result.cost)} in ended turns"
    yield f"run {record.run_id} ({record.workflow}) at event {record.events.count}: {state}"
    calls = calls_by_step(record).items()
    turns = {step: f"turn {c.turns[-1].number} of {c.agent}" for step, c in calls if c.turns}
    asked = {a.step: f"asks: {one_line(a.question)}" for a in open_approvals(record)}
    verdicts = {t.step: t.verdict for each in record.selections for t in each.tries}
    notes = turns | asked | verdicts
    rows = ((s.step, s.kind, s.status, notes.get(s.step, "")) for s in record.steps)
    yield from table(rows, "  ")
    if error := record.result.error:
        yield f"{error.kind}: {error.message}"
