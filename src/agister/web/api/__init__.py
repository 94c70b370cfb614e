"""The HTTP API. Its routes and fields are public, and stay."""
