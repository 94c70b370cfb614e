"""Who made a commit or a pull request: the names that delivery gives, and those on a forge."""
