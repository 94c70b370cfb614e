"""The fields of each kind of settings document."""
