"""The format of `route` in guards.yaml."""

from agister.settings.formats.base import Fields


class RouteRules(Fields, frozen=True, kw_only=True):
    """Which runbooks, skills and checks a task needs."""
