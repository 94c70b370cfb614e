"""Setting up a home or a repository, and checking that set-up."""
