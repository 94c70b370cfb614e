"""Take calls from the runs of an experiment's other variants, so that each is paid for once."""
