"""A run as a short page for people, and in the formats that CI systems read."""
