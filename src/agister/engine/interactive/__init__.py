"""Interactive sessions: a person works in an agent's own terminal program, and a run records it."""
