"""Workflows and agents that reveal a call that was wrongly reused."""
