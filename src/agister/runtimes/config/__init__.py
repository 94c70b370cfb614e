"""Which parts of the user's own configuration each CLI gets, and which are left out.

A CLI runs with its configuration files shut out, since their allow rules, hooks, MCP servers and
writable roots would widen the plan. How to reach a model, and what the user forbids, are carried.
What an agent's `inherit` lets in is in `runtimes/inherit/`.
"""
