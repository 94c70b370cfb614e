"""A git worktree: its content id, its exact files, patches, replacing files, and holds."""
