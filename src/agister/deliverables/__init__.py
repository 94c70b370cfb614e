"""A council's deliverable, made from its record alone."""
