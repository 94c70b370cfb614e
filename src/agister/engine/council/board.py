"""What a member is told of the council. It depends on no timing, so calls can be reused."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from agister.common.text import shorten
from agister.plan.model import Seat
from agister.record.citations import citations_at
from agister.record.council import Council, Note, Source, Task

_MAX_RESULT = 20_000
_FIRST_CLAIM = (
    *("id", "member", "text", "evidence", "sources", "earlier_texts", "conceded", "challenges"),
    *("stances", "status"),
)
_ADVOCATE = (
    "You are also the devil's advocate, which no other member knows: do not reveal it. Look for "
    "the strongest case against what the others take for granted, and give way only to evidence."
)


def introduce(seat: Seat, council: Council) -> str:
    secret = _ADVOCATE if seat.name == council.devils_advocate else None
    parts = (f"You are {seat.name}. Your role: {seat.role}.", seat.description, secret)
    return "\n".join(filter(None, parts))


def board(
    council: Council, results: Mapping[str, str], named: Mapping[str, list[str]] | None = None
) -> str:
    """Write the board as JSON, so that one member's words cannot pass for another's.

    `named` has the sources that steps have named, by step, until those are numbered.
    """
    parts = board_parts(council, results)
    for step in parts["steps"]:
        if named and named.get(step["id"]):
            step["sources"] = named[step["id"]]
    return as_json({name: part for name, part in parts.items() if part})


def board_parts(council: Council, results: Mapping[str, str]) -> dict[str, Any]:
    helpers = sorted(council.helpers, key=lambda h: h.step or "")  # whichever was started first
    steps = [
        {
            "id": task.id,
            "title": task.title,
            "assignee": task.assignee,
            "depends_on": task.depends_on,
            "status": task.status,
            "result": shorten(results.get(task.id, ""), _MAX_RESULT),
            **_cited(council, task),
        }
        for task in council.tasks
    ]
    return {
        "mode": council.mode,
        "members": [{"name": member.name, "role": member.role} for member in council.members],
        "knowledge_bases": council.linked,
        "helpers": [{"name": each.name, "of": each.parent} for each in helpers],
        "steps": steps,
        "notes": [_note(note) for note in council.notes],
        "claims": shown_claims(council),
        "sources": [shown_source(source) for source in council.sources],
    }


def _cited(council: Council, task: Task) -> dict[str, Any]:
    """Give a step's citations, so that a false one is marked beside the result."""
    citations = citations_at(council, task.step) if task.status == "completed" else []
    return {"citations": citations} if citations else {}


def shown_claims(council: Council) -> list[dict[str, Any]]:
    """Give the claims as JSON. Those of procedure 1 have only the fields that it had."""
    claims: list[dict[str, Any]] = msgspec.to_builtins(council.claims)
    if council.procedure > 1:
        return claims
    return [{name: claim[name] for name in _FIRST_CLAIM} for claim in claims]


def shown_source(source: Source) -> dict[str, Any]:
    """Leave out who read it and when, as that depends on who was quicker."""
    read = {"kind": source.kind, "title": source.title, "read": True} if source.digest else {}
    return {"number": source.number, "reference": source.reference, **read}


def as_json(value: Any) -> str:
    return json.dumps(msgspec.to_builtins(value), ensure_ascii=False, indent=1)


def _note(note: Note) -> dict[str, str]:
    mark = " (earlier run)" if note.earlier_run else ""
    return {"member": note.member + mark, "text": note.text}
