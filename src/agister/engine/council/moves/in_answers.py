"""Make the moves that an answer lists, for a member that cannot call tools over MCP."""

import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from agister.common.jsonvalues import parse_json
from agister.common.text import count, one_line
from agister.engine.council.tools.tool import Refused, Tool

MAX_LISTED = 20
MAX_REPLIES = 100_000  # characters; no further move is made once an answer's results pass this


class MovesInAnswers:
    def __init__(
        self, move: Callable[[str, dict[str, Any]], Awaitable[Any]], tools: Mapping[str, Tool]
    ) -> None:
        self._move, self._tools = move, tools
        self._told: set[str] = set()

    async def make(self, listed: list[dict[str, str]]) -> list[dict[str, Any]]:
        """Make the moves in order. Return what came of them, if any of it is worth another turn.

        What the member has been told before is not, or one that repeats its list would never end.
        """
        replies: list[dict[str, Any]] = []
        has_news, size = False, 0
        for at, move in enumerate(listed):
            if at == MAX_LISTED or size > MAX_REPLIES:
                left = count(len(listed) - at, "move")
                why = (
                    f"this answer had no room for its last {left}; list those again, and no others"
                )
                return [*replies, {"refused": why}]
            reply = await self._reply_to(move["tool"], move["arguments"])
            replies.append(reply)
            text = json.dumps([move, reply], ensure_ascii=False)
            size += len(text)
            tool = None if "refused" in reply else self._tools[move["tool"]]
            if not (tool and tool.silent):
                has_news |= text not in self._told or bool(tool and tool.live)
                self._told.add(text)
        return replies if has_news else []

    def has_results(self, replies: list[dict[str, Any]]) -> bool:
        """Tell whether the member was waiting for any of these replies."""
        tools = (self._tools.get(reply.get("tool", "")) for reply in replies)
        return any(not tool.silent for tool in tools if tool)

    async def _reply_to(self, tool: str, arguments: str) -> dict[str, Any]:
        try:
            return {"tool": tool, "result": await self._move(tool, _parsed(arguments))}
        except Refused as refusal:
            return {"tool": one_line(tool, 80), "refused": str(refusal)}


def _parsed(arguments: str) -> dict[str, Any]:
    try:
        value = parse_json(arguments.strip() or "{}")
    except ValueError as error:
        raise Refused(f"`arguments` is not JSON ({error})") from None
    if not isinstance(value, dict):
        raise Refused("`arguments` must be a JSON object, with a key for each argument")
    return value
