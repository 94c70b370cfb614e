"""The guards, the context pack and the quick check, as a run uses them."""
