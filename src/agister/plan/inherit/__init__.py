"""Read the team's own configuration for an agent's CLI, once, before a run starts."""
