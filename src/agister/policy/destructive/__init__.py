"""Tell a plainly destructive command by its words. It guards against accidents, not intent."""
