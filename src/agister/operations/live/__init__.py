"""What goes on in a home right now: what waits for the user, and its live programs."""
