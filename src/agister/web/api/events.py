"""A run's events: in pages, folded into a snapshot, and as they happen."""

import re
from functools import partial
from typing import Annotated, Any

import msgspec
from litestar import Response
from litestar.openapi import ResponseSpec
from litestar.params import FromPath, FromQuery, HeaderParameter, QueryParameter
from litestar.response import Stream
from msgspec import Struct

from agister.common.errors import AgisterError
from agister.record.log.pages import EventBatches
from agister.record.log.reader import LogReader
from agister.record.model import Record
from agister.record.redact import scrubber_of
from agister.web import auth, sse
from agister.web.api.openapi import action_route, failures, read_route
from agister.web.site import TheSite

AfterSeq = Annotated[int, QueryParameter(ge=0, description="Only the events after this one.")]
Ordinal = Annotated[int | None, QueryParameter(ge=1)]
_SSE = "text/event-stream"


class Events(Struct):
    events: list[dict[str, Any]]
    has_more: bool


class Ticket(Struct):
    ticket: str


@read_route("/runs/{run_id:str}/events", tags=["Events"])
def list_events(
    site: TheSite,
    run_id: FromPath[str],
    after_seq: AfterSeq = 0,
    limit: Annotated[int, QueryParameter(ge=1, le=10_000)] = 1_000,
) -> Events:
    """The run's events, oldest first. With `has_more`, ask again after the last one."""
    batches = EventBatches(site.store.folder(site.run_id(run_id)))
    cursor = batches.after(after_seq)
    events: list[dict[str, Any]] = []
    while len(events) < limit and (batch := batches.read(cursor)).events:
        events += (event for event in batch.events if event["seq"] > after_seq)
        cursor = batch.end
    if len(events) == limit:
        return Events(events, batches.after(cursor.seq + 1).seq > cursor.seq)
    return Events(events[:limit], len(events) > limit)


@read_route("/runs/{run_id:str}/snapshot", tags=["Events"])
def snapshot(site: TheSite, run_id: FromPath[str], at_seq: Ordinal = None) -> Response[Record]:
    """The record as it stood after the event `at_seq`, or without one as it stands now."""
    full_id = site.run_id(run_id)
    folder = site.store.folder(full_id)
    record = site.store.read(full_id) if at_seq is None else LogReader(folder).record(at=at_seq)
    if at_seq and record.events.count < at_seq:
        message = f"the run has no event {at_seq}; give at_seq from 1 to {record.events.count}"
        raise AgisterError(message, field="at_seq")
    # The first event has each param whole, where a later record has only a long one's digest.
    scrubber = scrubber_of(LogReader(folder).first_event().request)
    return Response(scrubber.value(msgspec.to_builtins(record)))


@action_route("/runs/{run_id:str}/stream-ticket", tags=["Events"])
def stream_ticket(site: TheSite, request: auth.AnyRequest, run_id: FromPath[str]) -> Ticket:
    """A ticket that opens this run's stream for an hour, without the token."""
    return Ticket(auth.ticket_for(site, site.run_id(run_id), request.auth))


@read_route(
    "/runs/{run_id:str}/events/stream",
    media_type=_SSE,
    responses={
        204: ResponseSpec(None, False, "The run is over, and no event is left."),
        **failures(404, 409),
    },
    tags=["Events"],
)
def stream_events(
    site: TheSite,
    request: auth.AnyRequest,
    run_id: FromPath[str],
    ticket: FromQuery[str] = "",  # `auth` has checked it
    after_seq: AfterSeq = 0,
    last_event_id: Annotated[str, HeaderParameter(name="Last-Event-ID")] = "",
) -> Stream:
    """The events as Server-Sent Events, until the run ends. `Last-Event-ID` wins over `after_seq`.

    It takes the token, or a ticket with the run's whole id.
    """
    if not re.fullmatch(r"[0-9]{0,18}", last_event_id):
        message = "Last-Event-ID is not a number; give the seq of the last event that you got"
        raise AgisterError(message, field="Last-Event-ID")
    after = int(last_event_id or after_seq)
    run_id = site.run_id(run_id)
    batches = EventBatches(site.store.folder(run_id))
    is_alive, cursor = site.store.is_live(run_id), batches.after(after)
    if not batches.read(cursor, max_bytes=1).events and not is_alive:
        return Stream(iter(()), status_code=204)  # tells an EventSource not to come back
    is_allowed = partial(auth.is_still_active, site, request.auth)
    frames = sse.stream(batches, cursor, after, site.closing, is_allowed)
    return Stream(frames, media_type=_SSE, headers={"X-Accel-Buffering": "no"})
