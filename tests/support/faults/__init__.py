"""Stop Agister at a chosen moment."""
