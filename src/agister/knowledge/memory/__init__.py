"""What councils remember of earlier runs: their sources, notes and claims."""
