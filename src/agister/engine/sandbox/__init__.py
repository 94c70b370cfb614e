"""Work out what a sandboxed program may reach, and clear up after it."""
