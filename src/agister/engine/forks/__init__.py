"""Private checkouts in which steps run side by side, and taking their results."""
