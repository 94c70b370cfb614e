"""Decide whether an attempt passed, on a copy that holds only what it may change."""
