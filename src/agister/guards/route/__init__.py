"""Pick the runbooks, skills and checks that a task needs, within a budget of tokens."""
