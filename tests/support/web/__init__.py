"""A running server, and runs and workflows for it to show."""
