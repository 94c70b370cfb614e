"""Fetch from the web under a network policy, and turn documents into text."""
