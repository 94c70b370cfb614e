"""Settings and agents for the gate and goals."""
