"""The requests of `agister runs open` and `agister chat`. What cannot be opened leaves no run."""
