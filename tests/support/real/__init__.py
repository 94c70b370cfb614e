"""Set up real agent CLIs, and other people's real projects."""
