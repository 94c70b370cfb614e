"""The format of `impact` in guards.yaml."""

from agister.settings.formats.base import Fields


class ImpactRules(Fields, frozen=True, kw_only=True):
    """The risk zones, and how tests are found and run."""
