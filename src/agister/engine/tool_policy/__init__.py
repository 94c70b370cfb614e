"""Decide an agent's tool calls: by the plan, by the hooks, and by asking a person."""
