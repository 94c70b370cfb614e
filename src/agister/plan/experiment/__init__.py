"""Check an experiment, and resolve each of its variants as its attempts will."""
