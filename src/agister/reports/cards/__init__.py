"""Short summaries of a run, for a person or an agent who carries on."""
