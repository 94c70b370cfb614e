"""Write and read the lines of `events.jsonl`."""
