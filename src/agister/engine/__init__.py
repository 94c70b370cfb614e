"""Admit a run, walk its steps, make its calls, verify and repair."""
