"""Take steps from an earlier run: reuse, resume, continue and dry runs."""
