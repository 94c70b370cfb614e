"""How runs and workflows are shown to a person."""
