"""Bring what a run made in a fork to a worktree."""
