"""`agister guard instructions`: AGENTS.md, CLAUDE.md and files like them."""
