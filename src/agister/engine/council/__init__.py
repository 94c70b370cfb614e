"""A council step: its members plan, work, argue, and sign a text. Each task is an ordinary call."""
