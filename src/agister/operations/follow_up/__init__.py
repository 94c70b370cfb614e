"""A new run of a finished council."""
