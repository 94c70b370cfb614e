"""Record an exchange over MCP or A2A, or with a skill, as a `protocol.call` entry."""

import json
from typing import Any, Literal

from agister.common.files import digest
from agister.common.text import one_line
from agister.engine.recorder import Recorder
from agister.record import events
from agister.record.ledger import entry_for


def record_exchange(
    recorder: Recorder,
    step: str | None,
    protocol: Literal["mcp", "a2a", "skill"],
    peer: str,
    method: str,
    status: str,
    *,
    seconds: float | None = None,
    inbound: bool = False,
    request: Any = None,
    response: Any = None,
) -> None:
    """`status` is completed, failed, denied or interrupted. Of JSON bodies, digests are kept."""
    clean = recorder.redactor.redact_all

    def digest_of(body: Any) -> str | None:
        # Redacted first, or a guess at a secret could be checked against the digest.
        return None if body is None else digest(clean(json.dumps(body, sort_keys=True)))

    entry = events.ProtocolCalled(
        protocol,
        "inbound" if inbound else "outbound",
        one_line(clean(peer), 300),
        one_line(clean(method), 300),
        status,
        None if seconds is None else round(seconds, 3),
        digest_of(request),
        digest_of(response),
    )
    recorder.emit(entry, step)


def record_skill(
    recorder: Recorder, step: str, event: events.SkillLoaded | events.SkillRead
) -> None:
    """Record that a skill was loaded or read, by its own event and in the ledger."""
    recorder.emit(event, step)
    recorder.emit(entry_for(event), step)
