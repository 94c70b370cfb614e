"""`agister exec`: one command as a run, with no settings."""
