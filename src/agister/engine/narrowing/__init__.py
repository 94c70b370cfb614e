"""Narrow a check to some of its tests."""
