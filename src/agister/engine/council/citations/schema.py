"""A citation as a member gives it."""

from typing import Annotated

from msgspec import Meta, Struct

MAX_CITATIONS = 200  # in one answer or move
_SOURCE = "The number of a source that a tool read; null if you cite a file"
_FILE = "A path from the worktree's root; null if you cite a source"
_QUOTATION = "A passage copied exactly, with nothing left out. Code checks that it is there"


class Cited(Struct, frozen=True, kw_only=True):
    source: Annotated[int | None, Meta(description=_SOURCE)] = None
    file: Annotated[str | None, Meta(description=_FILE)] = None
    quotation: Annotated[str, Meta(description=_QUOTATION)]


Citations = Annotated[list[Cited], Meta(max_length=MAX_CITATIONS)]

CITATIONS = {
    "type": "array",
    "description": "The passages that you rely on; empty if there is none",
    "items": {
        "type": "object",
        "properties": {
            "source": {"type": ["integer", "null"], "description": _SOURCE},
            "file": {"type": ["string", "null"], "description": _FILE},
            "quotation": {"type": "string", "description": _QUOTATION},
        },
        "required": ["quotation"],
        "additionalProperties": False,
    },
}
