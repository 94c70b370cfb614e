"""Parse, check and evaluate expressions."""
