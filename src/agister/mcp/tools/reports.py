"""The tools for cards, diffs and events."""

from typing import Annotated

from msgspec import Meta

from agister.mcp.tool import Arguments, RunName, Served, Tool
from agister.mcp.tools.runs import Filters
from agister.record.log import pages
from agister.reports.cards import build, model
from agister.reports.diff import runs as diff


class OneRun(Arguments):
    run: RunName


class Recent(Filters):
    limit: Annotated[int, Meta(ge=1, le=build.MAX_RUNS)] = 10


class TwoRuns(Arguments):
    a: RunName
    b: RunName


class Paging(Arguments):
    run: RunName
    cursor: Annotated[str | None, Meta(description="A `next_cursor` or `resume_cursor`")] = None
    after: Annotated[int, Meta(ge=0, description="Only events with a greater `seq`")] = 0
    step: str | None = None
    limit: Annotated[int, Meta(ge=1, le=pages.MAX_EVENTS)] = 50
    max_bytes: Annotated[int, Meta(ge=pages.MIN_BYTES, le=pages.MAX_BYTES)] = 32768


def handoff_card(served: Served, args: OneRun) -> model.HandoffCard:
    """What another agent needs to carry on from a run: what was asked, done and left."""
    return build.handoff_card(served.run(args.run), served.store, served.options)


def next_card(served: Served, args: OneRun) -> model.NextCard:
    """What to do after a run, for its status and error class, with commands to paste."""
    return build.next_card(served.run(args.run), served.store, served.options)


def context_card(served: Served, args: Recent) -> model.ContextCard:
    """A digest of the latest runs that fit the filters, to read before starting work."""
    return build.context_card(served.store, args.filter(served), args.limit, served.options)


def diff_runs(served: Served, args: TwoRuns) -> diff.RunDiff:
    """What differed between two runs and what came of it, from the first step where they part."""
    return diff.diff_runs(served.run(args.a), served.run(args.b), served.options)


def list_events(served: Served, args: Paging) -> pages.EventPage:
    """One page of a run's events. Follow `next_cursor` until it is null; `resume_cursor` gets
    what a live run writes later."""
    return pages.event_page(
        served.store.folder(served.run_id(args.run)),
        cursor=args.cursor,
        after=args.after,
        step=args.step,
        limit=args.limit,
        max_bytes=args.max_bytes,
    )


TOOLS: list[Tool] = [handoff_card, next_card, context_card, diff_runs, list_events]
