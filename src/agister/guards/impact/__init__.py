"""Map a change to its risk, its gates and its tests."""
