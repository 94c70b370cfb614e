"""A durable queue of requests, each taken to a branch that can be accepted."""
