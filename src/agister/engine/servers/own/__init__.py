"""Serve the tools of a call's `Companion` to its agent, as an MCP server."""
