"""Show a run as an A2A task, redacted."""

import mimetypes
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import quote

from a2a import types
from google.protobuf.json_format import ParseDict

from agister.common.jsonvalues import as_text
from agister.deliverables.formats import file_name
from agister.operations.a2a.starting import CONTEXT
from agister.record.approvals import open_approvals
from agister.record.council import FORMATS
from agister.record.errors import message_of
from agister.record.index.entries import Entry
from agister.record.model import Error, Record
from agister.record.redact import redacted_json
from agister.web.auth import API

WORKING, WAITING = "TASK_STATE_WORKING", "TASK_STATE_INPUT_REQUIRED"
_STATES = {
    "running": WORKING,
    "paused": WAITING,
    "completed": "TASK_STATE_COMPLETED",
    "refused": "TASK_STATE_REJECTED",
}
_MAX_DEPTH = 25  # protobuf takes 100 levels, and needs three for each of JSON's


def state_of(status: str, error: Error | None) -> str:
    if status == "interrupted" and error and error.kind == "cancelled":
        return "TASK_STATE_CANCELED"
    return _STATES.get(status, "TASK_STATE_FAILED")


def context_of(run: Record | Entry) -> str:
    return run.metadata.get(CONTEXT) or run.run_id


def task_of(record: Record, address: str) -> types.Task:
    cost = record.result.cost
    task = {
        "id": record.run_id,
        "contextId": context_of(record),
        "status": _status(record),
        "artifacts": list(_artifacts(record, address)),
        "history": list(_history(record)),
        "metadata": {
            "workflow": record.workflow,
            "status": record.status,
            "cost_usd": cost.usd,
            "page": f"{address}/runs/{record.run_id}",
        },
    }
    shown = types.Task()
    ParseDict(redacted_json(task, record.request), shown)
    return shown


def _message(record: Record, role: str, name: str, text: str, **metadata: str) -> dict[str, Any]:
    ids = {"messageId": name, "taskId": record.run_id, "contextId": context_of(record)}
    return ids | {"role": f"ROLE_{role}", "parts": [{"text": text}], "metadata": metadata}


def _status(record: Record) -> dict[str, Any]:
    timing = record.result.timing
    status: dict[str, Any] = {
        "state": state_of(record.status, record.result.error),
        "timestamp": datetime.fromisoformat(timing.ended or timing.started).isoformat(),
    }
    if text := _news(record):
        status["message"] = _message(
            record, "AGENT", f"{record.run_id}-{record.events.count}", text
        )
    return status


def _news(record: Record) -> str | None:
    if record.result.error:
        return message_of(record.result.error, {})
    if record.status == "paused":
        if asked := " ".join(each.question for each in open_approvals(record)):
            return f"A person must answer this in Agister, as no message approves: {asked}"
        return "A person has paused the run, and must let it go on in Agister."
    if record.status == "running" and (councils := [c for c in record.councils if not c.parent]):
        return f"The council is in its {councils[-1].phase} phase."
    return None


def _history(record: Record) -> Iterator[dict[str, Any]]:
    """Yield the topic, and each later message with the members' replies to it."""
    if record.request.a2a:
        opening = record.councils[0].topic if record.councils else record.workflow
        yield _message(record, "USER", record.request.a2a.message_id or record.run_id, opening)
    replies = [each for council in record.councils for each in council.acknowledgements]
    for number, message in enumerate(record.messages, 1):
        name = (message.a2a and message.a2a.message_id) or f"{record.run_id}-message-{number}"
        yield _message(record, "USER", name, message.text, to=message.step or "council")
        for reply in (each for each in replies if each.message == number):
            yield _message(
                record, "AGENT", f"{name}-{reply.member}", reply.text, member=reply.member
            )


def _artifacts(record: Record, address: str) -> Iterator[dict[str, Any]]:
    """Yield the run's output, and a link to each file that a council delivered."""
    if parts := _parts(record.result.output):
        yield {"artifactId": "output", "name": "output", "parts": parts}
    councils = [council for council in record.councils if council.parent is None]
    for name in (file_name(council, format) for council in councils for format in FORMATS):
        if file := record.result.artifacts.get(name):
            url = f"{address}{API}/runs/{record.run_id}/artifacts/download?path={quote(file.path)}"
            part = {"url": url, "filename": name, "mediaType": mimetypes.guess_type(name)[0]}
            yield {"artifactId": name, "name": name, "parts": [part]}


def _parts(output: Any) -> list[dict[str, Any]]:
    match output:
        case None:
            return []
        case str():
            return [{"text": output, "mediaType": "text/markdown"}]
        case {"text": str(text), "signed": _, "claims": _, **rest}:
            return [*_parts(text), *_parts({k: output[k] for k in ("signed", "claims")} | rest)]
        case dict() if _fits_protobuf(output, _MAX_DEPTH):  # protocol 0.3 takes only objects
            return [{"data": output, "mediaType": "application/json"}]
    return [{"text": as_text(output), "mediaType": "application/json"}]


def _fits_protobuf(value: Any, depth: int) -> bool:
    """Tell whether a data part can hold the value exactly. Its numbers are all floats."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_fits_protobuf(item, depth - 1) for item in items)
    return not isinstance(value, int) or abs(value) <= 2**53
