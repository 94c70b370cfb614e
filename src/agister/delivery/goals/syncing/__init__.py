"""Follow a published goal: read what happened to its pull request, and answer that."""
