"""`agister exec`: one command as a run."""
