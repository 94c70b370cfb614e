"""Records and other answers without their secrets, quickly even for a long run."""

from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, structs

from agister.common.jsonvalues import map_strings
from agister.common.scrubbing import without_named
from agister.record.model import Call, Record
from agister.record.redact import scrubber_of
from agister.record.request import Request

_Shown = TypeVar("_Shown", bound=Struct)


def redacted(value: _Shown, *requests: Request) -> _Shown:
    return _Cleaner(*requests).struct(value)


def redacted_record(record: Record) -> Record:
    cleaner = _Cleaner(record.request)
    rest = cleaner.struct(structs.replace(record, calls=[], steps=[]))
    calls = [call if cleaner.passes(call) else cleaner.struct(call) for call in record.calls]
    return structs.replace(rest, calls=calls, steps=record.steps)


class _Cleaner:
    """Calls repeat each other's words, so each text is looked through once."""

    def __init__(self, *requests: Request) -> None:
        self._text = cache(scrubber_of(*requests).text)
        self._is_clean = cache(self._holds_no_secret)

    def struct(self, value: _Shown) -> _Shown:
        plain = msgspec.to_builtins(value)
        cleaned = self._value(plain)
        return value if cleaned == plain else msgspec.convert(cleaned, type(value))

    def passes(self, call: Call) -> bool:
        return all(self._is_clean(msgspec.json.encode(part)) for part in _words_of(call) if part)

    def _value(self, plain: Any) -> Any:
        return map_strings(without_named(plain), self._text)

    def _holds_no_secret(self, encoded: bytes) -> bool:
        plain = msgspec.json.decode(encoded)
        return bool(self._value(plain) == plain)


def _words_of(call: Call) -> tuple[Any, ...]:
    """What a caller, a setting or a program wrote. The rest is digests, times and step names."""
    result, attempts = call.result, filter(None, (call.baseline, *call.attempts))
    return (
        (call.command, call.environment, call.model, call.runtime_version, call.plan),
        (call.trail, result.error, result.warnings, result.files_changed, call.recoveries),
        result.output,
        call.provider_session_id,
        [(i.value, i.path, i.identity != i.digest and i.identity) for i in call.inputs],
        [(turn.argv, turn.error, turn.model) for turn in call.turns],
        [(a.run and a.run.command, a.failure, a.stopped) for a in attempts],
    )
