"""A run's ledger: its exchanges over MCP and A2A and with skills, each with its line's hash."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from agister.archive.verify import verify_run
from agister.record import events
from agister.record.journal import RECORD
from agister.record.ledger import entry_for
from agister.record.log.codec import EVENTS, decode, line_hash
from agister.record.log.reader import DamagedLine, LogReader
from agister.record.model import is_within
from agister.record.redact import scrubber_in

PROTOCOLS = ("mcp", "a2a", "skill")
_EARLIER_EVENTS = (events.McpCalled, events.SkillLoaded, events.SkillRead)


class Entry(Struct, kw_only=True):
    seq: int
    time: str
    step: str | None
    protocol: str
    direction: str
    peer: str
    method: str
    status: str
    seconds: float | None
    request_digest: str | None
    response_digest: str | None
    hash: str  # of its line in the log, which the next line holds as `prev`
    prev: str | None


class Ledger(Struct, kw_only=True):
    run_id: str
    entries: list[Entry]
    problem: str | None  # why the log cannot be trusted


def ledger_of(folder: Path, protocol: str | None = None, step: str | None = None) -> Ledger:
    """List the exchanges, as far as the log can be read, and check its hash chain."""
    scrubber = scrubber_in(folder)
    entries = [
        structs.replace(entry, **scrubber.value({"peer": entry.peer, "method": entry.method}))
        for entry in _entries(folder)
        if protocol in (None, entry.protocol) and is_within(entry.step, step)
    ]
    faults = (fault for fault in verify_run(folder).faults if fault.file in (EVENTS, RECORD))
    return Ledger(run_id=folder.name, entries=entries, problem=next(map(str, faults), None))


def _entries(folder: Path) -> list[Entry]:
    """A log from before there were `protocol.call` entries has the same facts in other events."""
    recorded, derived = [], []
    for event, own_hash in _hashed_events(folder):
        if isinstance(event, events.ProtocolCalled):
            recorded.append(_entry(event, event, own_hash))
        elif isinstance(event, _EARLIER_EVENTS):
            derived.append(_entry(entry_for(event), event, own_hash))
    return recorded or derived


def _hashed_events(folder: Path) -> Iterator[tuple[events.Event, str]]:
    with suppress(DamagedLine):  # the check of the chain names it
        yield from LogReader(folder).read(lambda line: (decode(line), line_hash(line[:-1])))


def _entry(exchange: events.ProtocolCalled, line: events.Event, own_hash: str) -> Entry:
    header = {name: getattr(line, name) for name in events.Event.__struct_fields__}
    return msgspec.convert(structs.asdict(exchange) | header | {"hash": own_hash}, Entry)
