"""What members recall of earlier runs, and whether it still holds."""
