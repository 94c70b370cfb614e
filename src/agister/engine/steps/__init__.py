"""Run each kind of step."""
