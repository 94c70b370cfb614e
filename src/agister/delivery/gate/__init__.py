"""One step from an issue to reviewed commits."""
