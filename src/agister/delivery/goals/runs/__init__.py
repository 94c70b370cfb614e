"""The runs that a goal makes: their requests, prompts and results."""
