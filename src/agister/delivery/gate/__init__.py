"""The gate: take one issue to reviewed commits in the user's own worktree."""
