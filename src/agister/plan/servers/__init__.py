"""Resolve the MCP servers that a process names or an agent inherits, and plan what they grant."""
