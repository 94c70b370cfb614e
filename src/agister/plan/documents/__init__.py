"""Resolve and check each kind of settings document."""
