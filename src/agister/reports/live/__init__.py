"""What goes on in a home right now, for `agister ps`."""
