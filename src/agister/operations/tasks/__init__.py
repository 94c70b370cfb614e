"""Durable tasks, for the command line and MCP."""
