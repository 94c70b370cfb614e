"""The format of `manifest` in guards.yaml."""

from agister.settings.formats.base import Fields


class ManifestGuard(Fields, frozen=True, kw_only=True):
    """What the capability manifest and the files made from it say."""
