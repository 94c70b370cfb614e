"""Merge the same document of two layers, field by field."""

from msgspec import structs

from agister.settings.parse.nodes import SettingsNode


def compose(farther: SettingsNode, nearer: SettingsNode) -> SettingsNode:
    """Merge two layers' maps by key, at every depth. Anything else is replaced whole."""
    if nearer.is_blank:  # commenting out a key's only child must not undo a farther layer's rules
        return farther
    if not (isinstance(farther.value, dict) and isinstance(nearer.value, dict)):
        return nearer
    merged = dict(farther.value)
    for key, node in nearer.value.items():
        merged[key] = compose(merged[key], node) if key in merged else node
    return structs.replace(nearer, value=merged)
