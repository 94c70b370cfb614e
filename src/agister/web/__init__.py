"""The web door: pages and an HTTP API over the same store and engine as the command line."""
