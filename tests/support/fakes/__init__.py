"""Programs and servers that stand in for agents, models and collectors."""
