"""Freeze an experiment's tasks, graders and settings, and seal its plan."""
