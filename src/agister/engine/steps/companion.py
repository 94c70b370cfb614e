"""What the step around a call can add to it: tools of Agister's own, and more turns."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

# An agent's own failures. Any other error, such as a limit or a cancel, stops the step around it.
OWN_FAILURES = (
    *("provider", "auth", "capacity", "invalid_output", "verification", "guard"),
    *("stale", "timeout"),
)


class OfferedTool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]  # of its arguments


class ToolReply(NamedTuple):
    text: str
    is_error: bool = False


class Companion(Protocol):
    def tools(self) -> Sequence[OfferedTool]:
        """List what the agent may call, over MCP if its runtime can."""

    def guidance(self, *, served: bool) -> str:
        """Write the opening message's part on the tools. `served` means over MCP."""

    def why_not_reuse(self) -> str | None:
        """Say why the recorded call cannot be taken, though its key is the same."""

    def require_wanted(self) -> None:
        """Raise if nobody would get the call's answer."""

    async def awaited_results(self) -> str | None:
        """Wait for what an earlier try of the call started, and write the results for the agent."""

    def may_stand(self) -> bool:
        """Tell whether the answer just followed up is of use if no later one comes."""

    def copy_earlier(self) -> None:
        """Record what came of the call in an earlier run, as it is about to be reused."""

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> ToolReply:
        """Make one move. Several may be under way at once."""

    async def follow_up(self, output: Any) -> str | None:
        """Take a valid answer. Return the next message, or None if the call is done."""
