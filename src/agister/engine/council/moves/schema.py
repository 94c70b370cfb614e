"""Add `moves` and `citations` to a task's schema. Its file, which may be a user's, has neither."""

from copy import deepcopy
from typing import Any

from agister.engine.council.citations.schema import CITATIONS
from agister.runtimes.coerce import as_dict

_MOVES = {
    "type": "array",
    "description": "Uses of the council's tools that you could not call directly; often none",
    "items": {
        "type": "object",
        "properties": {
            "tool": {"type": "string"},
            # A strict schema cannot hold an object whose keys depend on the tool.
            "arguments": {"type": "string", "description": "A JSON object, written as text"},
        },
        "required": ["tool", "arguments"],
        "additionalProperties": False,
    },
}
_ADDED = {"moves": _MOVES, "citations": CITATIONS}


def _fields(schema: Any) -> dict[str, Any]:
    return as_dict(as_dict(schema).get("properties"))


def _claim_fields(schema: Any) -> dict[str, Any]:
    return _fields(as_dict(_fields(schema).get("claims")).get("items"))


def extended(schema: Any) -> Any:
    """Return the schema with the added fields, which are optional."""
    schema = deepcopy(schema)
    if fields := _claim_fields(schema):
        fields.setdefault("citations", CITATIONS)
    if fields := _fields(schema):
        for name, added in _ADDED.items():
            fields.setdefault(name, added)
    return schema


def for_agister(output: Any, schema: Any) -> Any:
    """Leave out a user's own field that is named like an added one: it has its own meaning."""
    if not isinstance(output, dict):
        return output
    fields = _fields(schema)
    kept = {k: v for k, v in output.items() if k not in _ADDED or fields.get(k) == _ADDED[k]}
    if isinstance(claims := kept.get("claims"), list):
        own = () if _claim_fields(schema).get("citations") == CITATIONS else ("citations",)
        kept["claims"] = [
            {k: v for k, v in c.items() if k not in own} if isinstance(c, dict) else c
            for c in claims
        ]
    return kept
