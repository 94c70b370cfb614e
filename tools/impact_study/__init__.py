"""Measure how often `agister impact` and pytest-testmon leave out a test that a fault fails."""
