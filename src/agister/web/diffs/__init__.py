"""A diff as the pages show it."""
