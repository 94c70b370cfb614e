"""Run an experiment's attempts: `experiment.py` schedules them, and `attempt.py` makes one."""
