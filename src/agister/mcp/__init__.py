"""The MCP door: tools over the same store and engine as the command line."""
