"""The gate and goals: the engine's only callers that commit, make worktrees and merge."""
