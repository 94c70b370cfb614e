"""Compare the variants of an experiment, from the receipts in its bundle."""
