"""Read-only questions about recorded runs."""
