"""What a server can ask about experiments."""
