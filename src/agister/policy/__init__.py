"""Rules on what a command may do."""
