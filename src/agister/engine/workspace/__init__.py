"""The worktree as a run sees it, and the changes that its steps make."""
