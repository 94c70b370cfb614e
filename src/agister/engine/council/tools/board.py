"""Tools for the board."""

from typing import Annotated

from msgspec import Meta, Struct

from agister.engine.council.tools.tool import Caller, Tool, ToolResult
from agister.record.council import Additions, Note


class PostNote(Struct, forbid_unknown_fields=True):
    text: Annotated[str, Meta(max_length=4000, pattern=r"\S")]


async def _post_note(caller: Caller, note: PostNote) -> ToolResult:
    return ToolResult("posted", Additions(notes=[Note(member=caller.member, text=note.text)]))


TOOLS = [
    Tool("post_note", "Tell the other members a short fact.", PostNote, _post_note, silent=True)
]
