"""Give a call its skills and what its agent inherits, and record their use."""
