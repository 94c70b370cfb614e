"""Bounded, redacted cards from which another agent or a person can carry on."""

import shlex
from collections import Counter
from contextlib import suppress
from typing import Any

from agister.common.errors import AgisterError, OptionNames
from agister.record.approvals import question_text
from agister.record.index.entries import Entry, Filter, entry_of
from agister.record.index.query import find_runs
from agister.record.log.codec import DamagedRun
from agister.record.log.pages import json_events
from agister.record.log.reader import LogReader
from agister.record.model import Call, Error, Record, Timing
from agister.record.redact import scrubber_of
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports import files
from agister.reports.cards import model as c
from agister.reports.cards.advice import advise
from agister.reports.cards.commands import Commands, agister, option
from agister.reports.cards.trim import Trimmer, fitted

MAX_RUNS = 50
_LATEST = 20
_LONGEST_LINE = 65_536


def next_card(run: RunFolder, store: Store, names: OptionNames | None = None) -> c.NextCard:
    advice, entry = advise(run, store), entry_of(run.record, run.record.run_id)

    def build(trim: Trimmer) -> c.NextCard:
        trim.shown_by = Commands(run, store).runs("show", "--json")
        return c.NextCard(
            run=_run_brief(entry, trim, 2000),
            waiting=_questions(entry, trim),
            advice=advice.words,
            next=trim.suggestions(advice.steps),
            omitted=trim.omitted,
        )

    return fitted(build, scrubber_of(run.record.request), names)


def handoff_card(run: RunFolder, store: Store, names: OptionNames | None = None) -> c.HandoffCard:
    record, commands, advice = run.record, Commands(run, store), advise(run, store)
    entry, events = entry_of(record, record.run_id), _latest_events(run)
    done = [call for call in record.calls if call.status == "completed"]
    failed = [(call, call.result.error) for call in record.calls if call.result.error]
    failed.sort(key=lambda pair: pair[1] == record.result.error)  # the cause is kept longest

    def build(trim: Trimmer) -> c.HandoffCard:
        trim.shown_by = commands.runs("show", "--json")
        return c.HandoffCard(
            run=_run_brief(entry, trim, 2000),
            params=_params(trim, commands),
            command=trim.maybe(_command(record), 1000),
            head=trim.maybe(record.in_place.head if record.in_place else None),
            links=trim.mapping(entry.links, "links"),
            done=[_step(run, call, trim) for call in trim.last(done, 20, "earlier steps")],
            running=[_step(run, x, trim) for x in trim.first(record.running, 10, "running steps")],
            failed=[
                _failure(run, *x, trim, commands) for x in trim.last(failed, 5, "earlier failures")
            ],
            files_changed=[
                trim.text(x) for x in trim.first(files.changed_in(record), 40, "changed files")
            ],
            waiting=_questions(entry, trim),
            warnings=[trim.text(x, 300) for x in trim.last(record.result.warnings, 5, "warnings")],
            output=trim.maybe(record.result.output, 4000),
            events=_events(events, record.events.count, trim, commands),
            advice=advice.words,
            next=trim.suggestions(advice.steps),
            omitted=trim.omitted,
        )

    return fitted(build, scrubber_of(run.record.request), names)


def context_card(
    store: Store, fitting: Filter, limit: int = 10, names: OptionNames | None = None
) -> c.ContextCard:
    if not 1 <= limit <= MAX_RUNS:
        cause = f"a card holds from 1 to {MAX_RUNS} runs"
        raise AgisterError(cause, "give a limit in that range", field="limit")
    page = find_runs(store, fitting, limit=limit)
    listing = agister(store.home, "runs", "list", *_filter_flags(store, fitting), "--json")

    def build(trim: Trimmer) -> c.ContextCard:
        trim.shown_by = listing
        shown = trim.first(page.entries, MAX_RUNS, "runs that did not fit")
        runs = [_run_brief(entry, trim, 300) for entry in shown]
        if page.has_more:
            trim.leave_out("older runs", None)
        return c.ContextCard(
            runs=runs,
            statuses=dict(Counter(run.status for run in runs)),
            has_more=page.has_more or len(shown) < len(page.entries),
            next=trim.suggestions(_where_to_begin(store, page.entries)),
            omitted=trim.omitted,
        )

    return fitted(build, scrubber_of(), names)


def _filter_flags(store: Store, fitting: Filter) -> list[str]:
    values_by_flag: dict[str, list[Any]] = {
        "--from": [store.runs] if store.is_exported else [],
        "--workflow": fitting.workflows,
        "--agent": fitting.agents,
        "--status": fitting.statuses,
        "--repository": [place.removesuffix("/.git") for place in fitting.places[:1]],
        "--since": [fitting.since and fitting.since.isoformat()],
        "--tag": fitting.tags,
        "--metadata": [f"{name}={value}" for name, value in fitting.metadata.items()],
        "--search": [fitting.text],
    }
    return [
        word for flag, values in values_by_flag.items() for v in values for word in option(flag, v)
    ]


def _where_to_begin(store: Store, entries: list[Entry]) -> list[c.Suggestion]:
    resumed = {e.links.get("resumed_from") for e in entries if e.status != "refused"}
    readable = [entry for entry in entries if not entry.problem]
    unfinished = [e for e in readable if e.status != "completed" and e.run_id not in resumed]
    kinds = (
        ("Take over the newest run", "handoff", readable),
        ("Go on with the newest that has not completed", "next", unfinished),
        ("See what is damaged", "verify", [e for e in entries if e.status == "unreadable"]),
    )

    def name(entry: Entry) -> str:
        return str(store.folder(entry.run_id)) if store.is_exported else entry.run_id

    return [
        c.Suggestion(why, agister(store.home, "runs", verb, name(runs[0])))
        for why, verb, runs in kinds
        if runs
    ]


def _run_brief(entry: Entry, trim: Trimmer, longest: int) -> c.RunBrief:
    error, timing, problem = entry.error, entry.timing, None
    if error:
        message = trim.error(error, longest)
        problem = c.Problem(trim.text(error.kind), trim.maybe(error.step), message)
    return c.RunBrief(
        run_id=trim.text(entry.run_id),
        workflow=trim.maybe(entry.workflow),
        label=trim.maybe(entry.label),
        status=trim.text(entry.status),
        timing=timing
        and Timing(trim.text(timing.started), trim.maybe(timing.ended), timing.seconds),
        cost=entry.cost,
        path=trim.maybe(entry.path, 1000),
        tags=[trim.text(tag, 100) for tag in trim.first(entry.tags, 12, "tags")],
        metadata=trim.mapping(entry.metadata, "metadata"),
        error=problem,
        redacted=entry.redacted,
        problem=trim.maybe(entry.problem, longest),
    )


def _questions(entry: Entry, trim: Trimmer) -> list[c.Question]:
    return [
        c.Question(
            trim.text(each.step),
            trim.text(question_text(each), 4000 if each.tool else 1000),
            each.id or None,
        )
        for each in trim.first(entry.waiting, 5, "open approvals")
    ]


def _params(trim: Trimmer, commands: Commands) -> dict[str, str]:
    """Return the params from the first event, as the record has only a long one's digest."""
    usual, trim.shown_by = trim.shown_by, commands.runs("events", "--limit", "1", "--json")
    params = trim.first(list(commands.asked().params.items()), 12, "params")
    shown = {trim.text(k, 100): trim.text(v, 2000, "the rest of long params") for k, v in params}
    trim.shown_by = usual
    return shown


def _command(record: Record) -> str | None:
    if (asked := record.request.exec) is None:
        return None
    return shlex.join(asked.argv) if asked.argv else asked.program


def _step(run: RunFolder, call: Call, trim: Trimmer) -> c.StepBrief:
    output = call.result.output
    with suppress(AgisterError, ValueError):
        output = run.output(call)
    if call.kind == "command" and isinstance(output, dict):
        output = output.get("stdout") or None
    reused, agent = trim.maybe(call.reused_from), trim.maybe(call.agent)
    text = trim.maybe(output, 300)
    return c.StepBrief(trim.text(call.step), trim.text(call.status), agent, reused, text)


def _failure(
    run: RunFolder, call: Call, error: Error, trim: Trimmer, commands: Commands
) -> c.Failure:
    logs = [log for log in files.logs_in(call) if log.artifact.bytes]
    checks = [log for log in logs if log.kind == "verify"]
    attempt = call.attempts[-1] if call.attempts else call.baseline
    by_a_check = error.kind in ("verification", "baseline") or (attempt and attempt.stopped)
    if error.kind == "guard":
        logs = [log for log in logs if log.kind == "guards"]
    else:
        logs = checks if by_a_check else [g for g in logs if g.kind not in ("verify", "guards")]
    # A command may say why on either stream.
    logs = logs[-2:] if call.kind == "command" else logs[-1:]
    try:
        texts = (files.text(run, log.artifact) for log in logs)
        tail = "\n".join(trim.tail(text, 2000, commands.runs("logs")) for text in texts)
    except DamagedRun:
        tail = ""
        trim.leave_out("damaged logs", 1, commands.runs("verify"))
    return c.Failure(
        trim.text(call.step),
        trim.text(error.kind),
        trim.error(error, 1000),
        any(state.tolerated and state.step == call.step for state in run.record.steps),
        trim.maybe(", ".join(log.artifact.path for log in logs) or None, 400),
        tail or None,
    )


def _latest_events(run: RunFolder) -> list[dict[str, Any]]:
    latest, total = [], run.record.events.count
    with suppress(DamagedRun):
        for line in json_events(LogReader(run.folder), total - _LATEST, longest=_LONGEST_LINE):
            if line.event["seq"] <= total:
                latest.append(line.event)
    return latest


def _events(
    events: list[dict[str, Any]], total: int, trim: Trimmer, commands: Commands
) -> c.LatestEvents:
    latest = []
    for event in events[::-1][: round(_LATEST * trim.scale)][::-1]:
        time, kind = trim.text(event.get("time")), trim.text(event.get("type"))
        latest.append(c.EventBrief(event["seq"], time, kind, trim.maybe(event.get("step"))))
    if omitted := max(0, total - len(latest)):
        trim.leave_out("earlier events", omitted, commands.runs("events"))
    return c.LatestEvents(total, omitted, latest)
