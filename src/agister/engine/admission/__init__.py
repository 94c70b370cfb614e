"""Everything that is checked between a request and its first step."""
