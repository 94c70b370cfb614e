"""Fold events into a record."""
