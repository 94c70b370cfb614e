"""Verify, export and delete run folders."""
