"""Read YAML and TOML into typed documents, with the line of each value."""
