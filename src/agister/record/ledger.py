"""The ledger's entry for a call of an MCP server's tool, or for the use of a skill."""

from agister.record.events import McpCalled, ProtocolCalled, SkillLoaded, SkillRead


def entry_for(event: McpCalled | SkillLoaded | SkillRead) -> ProtocolCalled:
    if isinstance(event, McpCalled):
        made = event.mcp
        return ProtocolCalled("mcp", "outbound", made.server, made.tool, made.status, made.seconds)
    method = f"read {event.path}" if isinstance(event, SkillRead) else "load"
    return ProtocolCalled(
        "skill", "outbound", event.name, method, "completed", response_digest=event.digest
    )
