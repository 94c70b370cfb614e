"""Hold a program to its `Confinement`, with bubblewrap or with srt."""
