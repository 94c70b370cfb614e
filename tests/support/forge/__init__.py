"""A mock forge on 127.0.0.1 for the real `gh`, `glab` and git. See docs/internals/mock-forge.md."""
