"""A goal's branch and worktree, and the merge into its target."""
