"""Helpers and sub-councils: work that a member's call starts, and that ends before it returns."""
