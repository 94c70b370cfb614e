"""Workflows and agents that show a wrong reuse."""
