"""Checks that keep a repository fit for agents, and the choice of a task's context and tests."""
