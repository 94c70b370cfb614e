"""What is handed back to each CLI of its user's own configuration, and what is left out.

A CLI runs with its configuration files shut out, since their allow rules, hooks, MCP servers and
writable roots would widen the plan. How to reach a model, and what the user forbids, are carried.
"""
