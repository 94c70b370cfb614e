"""Find the layers, read their files, compose them by field, and type the result."""
