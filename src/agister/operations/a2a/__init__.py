"""What an A2A message can ask for. It needs no SDK."""
