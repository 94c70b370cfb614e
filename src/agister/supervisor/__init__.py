"""Start a program, watch it, and end it with everything that it started."""
