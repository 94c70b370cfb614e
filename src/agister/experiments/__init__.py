"""Experiments: freeze tasks and variants, try each in a new repository, grade and compare."""
