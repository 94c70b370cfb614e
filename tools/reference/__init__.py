"""Generates the reference pages for commands, settings fields and HTTP routes from the code."""
