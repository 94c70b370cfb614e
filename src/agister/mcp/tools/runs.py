"""The tools that list and show runs."""

from typing import Annotated

from msgspec import Meta, Struct, structs

from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_CODES
from agister.common.jsonvalues import as_text
from agister.common.text import suggest
from agister.mcp.tool import (
    PAGE_BYTES,
    Arguments,
    Offset,
    RunName,
    Served,
    Tool,
    part_from,
    size_of,
)
from agister.operations.errors import reworded
from agister.record.index.entries import STATUSES, Entry, Filter, entry_of
from agister.record.model import Call, Cost, Error, calls_by_step
from agister.record.redact import redacted_json
from agister.record.run_folder import RunFolder
from agister.reports.filters import make_filter


class Filters(Arguments, Struct):
    workflows: list[str] = []
    agents: list[str] = []
    statuses: Annotated[list[str], Meta(description=f"Any of: {', '.join(STATUSES)}")] = []
    this_repository: Annotated[bool, Meta(description="Only runs in the served one")] = False
    since: Annotated[str | None, Meta(description="A date, a time, or an age such as 7d")] = None
    tags: list[str] = []
    metadata: dict[str, str] = {}
    search: Annotated[str | None, Meta(description="Words in params, outputs or errors")] = None
    providers: list[str] = []
    models: list[str] = []
    protocol_adapters: list[str] = []
    capabilities: list[str] = []
    raw_output: Annotated[bool, Meta(description="Only execs with unredacted logs")] = False

    def filter(self, served: Served) -> Filter:
        return make_filter(
            workflows=self.workflows,
            agents=self.agents,
            statuses=self.statuses,
            repository=str(served.directories[0]) if self.this_repository else None,
            since=self.since,
            tags=self.tags,
            metadata=self.metadata,
            search=self.search,
            providers=self.providers,
            models=self.models,
            protocol_adapters=self.protocol_adapters,
            capabilities=self.capabilities,
            raw_output=self.raw_output,
        )


class Listing(Filters):
    limit: Annotated[int, Meta(ge=1, le=100)] = 20
    before: Annotated[str | None, Meta(description="The last page's `next_before`")] = None


class Runs(Struct):
    runs: list[Entry]
    next_before: str | None


class Showing(Arguments):
    run: RunName
    step: Annotated[str | None, Meta(description="Give this call's output, not the run's")] = None
    offset: Offset = 0


class CallSummary(Struct):
    step: str
    status: str
    agent: str | None
    model: str | None
    error: Error | None
    cost: Cost
    seconds: float | None
    reused_from: str | None


class Run(Struct, kw_only=True):
    run: Entry
    exit_code: Annotated[int | None, Meta(description="Null while the run is live")]
    output: Annotated[str | None, Meta(description="Text, or JSON as text; one page of it")]
    next_offset: Annotated[int | None, Meta(description="Where show_run goes on in the output")]
    files_changed: list[str]
    warnings: list[str]
    calls: list[CallSummary]
    worktree: Annotated[bool, Meta(description="Its changes were made in a fork")] = False


def list_runs(served: Served, args: Listing) -> Runs:
    """List runs, newest first. A run must fit every filter given. A damaged run has the status
    `unreadable`, and one from a later version `newer`."""
    entries, more = served.runs(args.filter(served), args.limit, args.before)
    while len(entries) > 1 and size_of(redacted_json(entries)) > PAGE_BYTES:
        entries, more = entries[: len(entries) * 3 // 4], True
    next_before = entries[-1].run_id if more else None
    return Runs([_reworded(served, entry) for entry in entries], next_before)


def show_run(served: Served, args: Showing) -> Run:
    """Show a run's status, error, cost, changed files and calls, and its output or one step's.
    A cost of null is unknown, not zero."""
    return summary_of(served, served.run(args.run), args.step, args.offset)


def summary_of(served: Served, run: RunFolder, step: str | None = None, offset: int = 0) -> Run:
    record = run.record
    calls = calls_by_step(record)
    if step is not None and step not in calls:
        raise AgisterError(f"run {record.run_id} has no step {step!r}; {suggest(step, calls)}")
    output = record.result.output if step is None else run.output(calls[step])
    # Redacted first, or a secret could lie across two pages.
    text = as_text(redacted_json(output, record.request))
    page, next_offset = part_from(text, offset)
    return Run(
        run=_reworded(served, entry_of(record, run.folder.name)),
        exit_code=EXIT_CODES.get(record.status),
        output=None if output is None else page,
        next_offset=next_offset,
        files_changed=record.result.files_changed,
        worktree=record.request.worktree,
        warnings=record.result.warnings,
        calls=[_summary(served, call) for call in calls.values()],
    )


def _reworded(served: Served, entry: Entry) -> Entry:
    return structs.replace(entry, error=reworded(entry.error, served.options))


def _summary(served: Served, call: Call) -> CallSummary:
    result, error = call.result, reworded(call.result.error, served.options)
    ending = error, result.cost, result.timing.seconds, call.reused_from
    return CallSummary(call.step, call.status, call.agent, call.model, *ending)


TOOLS: list[Tool] = [list_runs, show_run]
