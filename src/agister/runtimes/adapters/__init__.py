"""One module for each agent CLI."""
