"""What one MCP server may read and start."""

from pathlib import Path

from agister.mcp import tool
from agister.record.store import Store


class Served(tool.Served):
    def __init__(self, store: Store, directory: Path, allowed: tuple[str, ...]) -> None:
        super().__init__(store, (directory,), allowed)
