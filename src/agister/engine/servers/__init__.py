"""A call's MCP servers: what is checked before a run, their variables, and their calls."""
