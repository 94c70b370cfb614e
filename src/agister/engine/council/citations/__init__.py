"""Check that what members quote, and the numbers that they give, are in their sources."""
