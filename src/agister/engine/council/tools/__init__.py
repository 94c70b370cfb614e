"""The tools of a council's members. A module lists its own in `TOOLS`."""
