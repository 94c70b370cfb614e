"""Redact again whatever leaves a run by a card, a diff, a trace, a tool or a page."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, structs

from agister.common.jsonvalues import map_strings, plain_json
from agister.common.secrets.json_redactor import Scrubber, given_secrets, without_named
from agister.record.log.codec import DamagedRun
from agister.record.log.reader import LogReader
from agister.record.model import Call, Record
from agister.record.request import Request

_MAX_FIRST_LINE = 64 * 1024 * 1024
_Shown = TypeVar("_Shown", bound=Struct)


class _FirstEvent(Struct):
    request: Request


def scrubber_of(*requests: Request) -> Scrubber:
    """Return a scrubber that also knows the secrets in these requests' params and metadata."""
    fields = (named for request in requests for named in (request.params, request.metadata))
    return Scrubber(os.environ, {secret for named in fields for secret in given_secrets(named)})


def scrubber_in(folder: Path) -> Scrubber:
    """Return the scrubber for the run in that folder, even if it is damaged or newer."""
    parse = msgspec.json.Decoder(_FirstEvent).decode
    with suppress(DamagedRun, StopIteration):
        return scrubber_of(next(LogReader(folder).read(parse, _MAX_FIRST_LINE)).request)
    return scrubber_of()


def redacted_json(value: object, *requests: Request) -> Any:
    """Return any value as plain JSON without its secrets. Its paths need not be UTF-8."""
    return scrubber_of(*requests).value(plain_json(value))


def redacted(value: _Shown, *requests: Request) -> _Shown:
    """Return the struct without its secrets."""
    return _scrubbed(value, cache(scrubber_of(*requests).text))


def redacted_record(record: Record) -> Record:
    """Like `redacted`, but quick for a run of thousands of calls."""
    # Calls repeat each other's texts, so each text is searched only once.
    scrub = cache(scrubber_of(record.request).text)

    @cache
    def is_clean(encoded: bytes) -> bool:
        plain = msgspec.json.decode(encoded)
        return bool(map_strings(without_named(plain), scrub) == plain)

    def cleaned(call: Call) -> Call:
        parts = (msgspec.json.encode(part) for part in _free_texts(call) if part)
        return call if all(map(is_clean, parts)) else _scrubbed(call, scrub)

    rest = _scrubbed(structs.replace(record, calls=[], steps=[]), scrub)
    return structs.replace(rest, calls=list(map(cleaned, record.calls)), steps=record.steps)


def _scrubbed(value: _Shown, scrub: Callable[[str], str]) -> _Shown:
    plain = msgspec.to_builtins(value)
    cleaned = map_strings(without_named(plain), scrub)
    return value if cleaned == plain else msgspec.convert(cleaned, type(value))


def _free_texts(call: Call) -> tuple[Any, ...]:
    """Return what a caller, a setting or a program wrote. The rest is digests, times and names."""
    result, attempts = call.result, filter(None, (call.baseline, *call.attempts))
    return (
        (call.command, call.environment, call.model, call.runtime_version, call.plan),
        (call.trail, result.error, result.warnings, result.files_changed, call.recoveries),
        result.output,
        call.provider_session_id,
        [(i.value, i.path, i.identity != i.digest and i.identity) for i in call.inputs],
        [(turn.argv, turn.error, turn.model) for turn in call.turns],
        [(a.run and a.run.command, a.failure, a.stopped, a.quick) for a in attempts],
        [check.issues for check in call.guards],
    )
