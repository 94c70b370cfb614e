"""Moved to `agister.common.processes.descendants`."""

from agister.common.processes.descendants import Family, mark_name

__all__ = ["Family", "mark_name"]
