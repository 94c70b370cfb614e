"""Small pieces that every package may use. Nothing here imports the rest of Agister."""
