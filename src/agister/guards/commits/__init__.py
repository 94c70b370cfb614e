"""The guard of provenance: commits on an agent's branch carry an agent's name."""
