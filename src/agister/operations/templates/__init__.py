"""Saved run set-ups with `{{variables}}` in their texts."""
