"""Give a turn's MCP servers to each agent CLI, and read the servers that it is configured with."""
