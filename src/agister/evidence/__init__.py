"""Questions asked of records. Nothing here calls a model."""
