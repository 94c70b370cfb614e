"""Callers above the engine. They alone commit, make worktrees and merge."""
