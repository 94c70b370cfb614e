"""Hold all the runs of a home to its limits on live turns, and on the cost of a day."""
