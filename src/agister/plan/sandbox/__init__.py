"""Work out which steps run in a sandbox, and what each may reach."""
