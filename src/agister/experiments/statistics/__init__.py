"""The statistics of an experiment. The task is the unit, as its repeats are alike."""
