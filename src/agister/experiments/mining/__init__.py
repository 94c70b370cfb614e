"""Make an experiment's tasks from the commits that changed both code and tests."""
