"""Moved to `agister.common.processes.guardian`."""

from agister.common.processes.guardian import guarded

__all__ = ["guarded"]
