"""`agister test`: run workflows with scripts in place of agents."""
