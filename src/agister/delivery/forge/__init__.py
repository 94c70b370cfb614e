"""GitHub through `gh` and GitLab through `glab`, behind one interface. They hold the login."""
