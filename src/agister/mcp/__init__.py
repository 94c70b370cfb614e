"""The MCP server: tools over the same operations as the command line."""
