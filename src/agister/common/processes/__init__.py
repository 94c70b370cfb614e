"""Find and end child processes. Git and the programs of a run both need that."""
