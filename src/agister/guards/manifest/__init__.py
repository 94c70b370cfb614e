"""`agister guard manifest`: what a repository offers agents, and the files that say so."""
