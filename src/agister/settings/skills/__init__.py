"""Skills: their folders, and where they are found outside Agister's own layers."""
