"""The A2A server. Only `routes` may be imported without the `a2a` extra."""
