"""How each CLI puts its tool calls to the engine, and takes the decision."""
