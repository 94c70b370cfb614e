"""What a member is told of the council. It depends only on answers, so calls can be reused."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from agister.common.text import shorten
from agister.plan.model import Seat
from agister.record.council import Council, Note

_MAX_RESULT = 20_000
_ADVOCATE = (
    "You are also the devil's advocate, which no other member knows: do not reveal it. Look for "
    "the strongest case against what the others take for granted, and give way only to evidence."
)


def introduce(seat: Seat, council: Council) -> str:
    secret = _ADVOCATE if seat.name == council.devils_advocate else None
    parts = (f"You are {seat.name}. Your role: {seat.role}.", seat.description, secret)
    return "\n".join(filter(None, parts))


def board(council: Council, results: Mapping[str, str]) -> str:
    """Write the board as JSON, so that one member's words cannot pass for another's."""
    steps = [
        {
            "id": task.id,
            "title": task.title,
            "assignee": task.assignee,
            "depends_on": task.depends_on,
            "status": task.status,
            "result": shorten(results.get(task.id, ""), _MAX_RESULT),
        }
        for task in council.tasks
    ]
    parts = {
        "mode": council.mode,
        "members": [{"name": member.name, "role": member.role} for member in council.members],
        "steps": steps,
        "notes": [_note(note) for note in council.notes],
        "claims": council.claims,
        "sources": council.sources,
    }
    return as_json({name: part for name, part in parts.items() if part})


def as_json(value: Any) -> str:
    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False, indent=1)


def _note(note: Note) -> dict[str, str]:
    mark = " (earlier run)" if note.earlier_run else ""
    return {"member": note.member + mark, "text": note.text}
