"""The turns of one agent call: prompts, answers, retries, verification and repair."""
