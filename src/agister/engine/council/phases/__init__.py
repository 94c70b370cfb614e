"""The phases of a council."""
