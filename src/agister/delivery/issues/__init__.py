"""Issues from a forge, as text that may be handed to an agent."""
