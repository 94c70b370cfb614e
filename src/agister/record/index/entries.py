"""A run as a listing shows it, and what it can be found by."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from agister.common.exact_text import readable
from agister.common.jsonvalues import as_text
from agister.record.approvals import open_approvals
from agister.record.costs import has_open_turn
from agister.record.errors import redacted_error
from agister.record.log.codec import DamagedRun, NewerRun
from agister.record.model import Approval, Cost, Error, Record, Timing, all_inputs
from agister.record.redact import scrubber_of
from agister.record.store import read_folder

STATUSES = (
    *("running", "paused", "completed", "failed", "interrupted", "refused", "lost"),
    *("unreadable", "newer"),
)
_MAX_ONE_TEXT, _MAX_ALL_TEXTS = 16_000, 64_000  # characters that a search looks through


class Entry(Struct, kw_only=True):
    run_id: str
    workflow: str | None = None
    label: str | None = None
    agents: list[str] = []
    status: str
    problem: str | None = None  # why it is unreadable or newer
    error: Error | None = None
    cost: Cost | None = None
    spending: bool = False  # a turn is under way, and `cost` lacks it
    timing: Timing | None = None
    path: str | None = None
    repository: str | None = None
    tags: list[str] = []
    metadata: dict[str, str] = {}
    links: dict[str, str] = {}  # the run that each kind of link names
    waiting: list[Approval] = []
    paused: bool = False  # by a person; a run that only waits for an approval is not
    redacted: bool = False  # it is a redacted copy
    models: list[str] = []
    # These four are those of an exec.
    provider: str | None = None
    protocol_adapters: list[str] = []
    capabilities: list[str] = []
    raw_output: bool = False


class Filter(Struct, frozen=True, kw_only=True):
    """A run must fit every field.

    It needs all of `tags`, `metadata`, `protocol_adapters` and `capabilities`. Of other lists, one.
    """

    workflows: list[str] = []
    agents: list[str] = []
    statuses: list[str] = []
    places: list[str] = []  # a worktree's root, or a repository's common git directory
    tags: list[str] = []
    metadata: dict[str, str] = {}
    linked_to: list[str] = []
    providers: list[str] = []
    models: list[str] = []
    protocol_adapters: list[str] = []
    capabilities: list[str] = []
    raw_output: bool = False  # if not, it may have it or not
    text: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def facets(self) -> Iterator[list[str]]:
        """Yield lists of index words. A run must have one word of each list."""
        choices = {
            "workflow": self.workflows,
            "agent": self.agents,
            "status": self.statuses,
            "place": self.places,
            "link": self.linked_to,
            "provider": self.providers,
            "model": self.models,
        }
        required = {
            "tag": self.tags,
            "protocol_adapter": self.protocol_adapters,
            "capability": self.capabilities,
            "output": ["raw"] if self.raw_output else [],
        }
        yield from ([_facet(kind, v) for v in values] for kind, values in choices.items() if values)
        yield from ([_facet(kind, v)] for kind, values in required.items() for v in values)
        yield from ([_facet("metadata", *pair)] for pair in self.metadata.items())


def _facet(*parts: str) -> str:
    """Hash a field and its value into one word of the search index."""
    text = readable("\0".join(parts)).replace("\ufffd", "?")  # as older records show a stray byte
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def facets_of(entry: Entry) -> Iterator[str]:
    own = Filter(
        workflows=[entry.workflow or ""],
        agents=entry.agents,
        statuses=[entry.status],
        places=[place for place in (entry.path, entry.repository) if place],
        tags=entry.tags,
        metadata=entry.metadata,
        linked_to=list(entry.links.values()),
        providers=[entry.provider] if entry.provider else [],
        models=entry.models,
        protocol_adapters=entry.protocol_adapters,
        capabilities=entry.capabilities,
        raw_output=entry.raw_output,
    )
    return (facet for choices in own.facets() for facet in choices)


def describe(folder: Path) -> tuple[Entry, str]:
    """Return a run's entry and the text that a search looks through, even if it is damaged."""
    try:
        record = read_folder(folder)
    except DamagedRun as error:
        status = "newer" if isinstance(error, NewerRun) else "unreadable"
        return Entry(run_id=folder.name, status=status, problem=readable(str(error))), folder.name
    texts = dict.fromkeys(text[:_MAX_ONE_TEXT] for text in _texts(record) if text)
    scrub, entry = scrubber_of(record.request).text, entry_of(record, folder.name)
    if entry.error:
        entry.error = redacted_error(entry.error, scrub)
    return entry, scrub("\n".join(texts)[:_MAX_ALL_TEXTS])


def entry_of(record: Record, run_id: str) -> Entry:
    calls, place = (*record.calls, *record.running), record.in_place
    named = record.request.agents.values() if record.request.exec else ()  # even if refused
    models = [*(call.model for call in calls), *(turn.model for c in calls for turn in c.turns)]
    entry = Entry(
        run_id=run_id,
        workflow=record.workflow,
        label=record.label,
        agents=list(dict.fromkeys([*(call.agent for call in calls if call.agent), *named])),
        status=record.status,
        error=record.result.error,
        cost=record.result.cost,
        spending=has_open_turn(record.running),
        timing=record.result.timing,
        path=place.path if place else None,
        repository=place.repository if place else None,
        redacted=record.redacted is not None,
        tags=record.tags,
        metadata=record.metadata,
        links={kind: link.run for kind, link in record.links.items()},
        waiting=open_approvals(record),
        paused=record.paused,
        models=list(dict.fromkeys(filter(None, models))),
    )
    if command := record.request.exec:
        entry.provider, entry.models = command.provider, [command.model] if command.model else []
        entry.protocol_adapters = command.protocol_adapters
        entry.capabilities, entry.raw_output = command.capabilities, command.raw_output
    return entry


def _texts(record: Record) -> Iterator[str]:
    result = record.result
    yield from (record.run_id, record.workflow, record.label or "", *record.tags)
    yield from (*record.metadata.values(), result.error.message if result.error else "")
    yield from (_words(value) for value in (*record.request.params.values(), result.output))
    yield "\n".join(result.files_changed)
    yield from (item.value or "" for item in all_inputs(record) if item.source in ("file", "param"))
    for call in record.calls:
        yield from (call.command or "", _words(call.result.output))


def _words(value: object) -> str:
    """Flatten a value to text. As JSON, a `\\n` would run into the word after it."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return "\n".join(dict.fromkeys(map(_words, items)))
    return "" if value is None else as_text(value)


def microseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1_000_000)


def started_at(entry: Entry) -> int:
    """Return the start in microseconds. The second comes from the id, which every run has."""
    second = micros = 0
    with suppress(ValueError):
        second = microseconds(datetime.fromisoformat(entry.run_id[:16]).astimezone(UTC))
        micros = datetime.fromisoformat(entry.timing.started).microsecond if entry.timing else 0
    return second + micros
