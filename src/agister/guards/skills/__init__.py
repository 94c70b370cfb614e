"""Check the skills, and keep the copies that other CLIs read equal to the canonical tree."""
