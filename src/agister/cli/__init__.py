"""The command line. A command parses its arguments, calls one operation, and prints the answer."""
