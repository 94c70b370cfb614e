"""Freeze a task's files, and make of them a repository that is kept apart from its source."""
