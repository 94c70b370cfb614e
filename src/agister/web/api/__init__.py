"""The HTTP API. Its routes and fields are public, and stay."""

from agister.web.api import (
    approvals,
    artifacts,
    control,
    events,
    exports,
    goals,
    notifications,
    runs,
    templates,
    workflows,
)

_MODULES = (
    approvals,
    artifacts,
    control,
    events,
    exports,
    goals,
    notifications,
    runs,
    templates,
    workflows,
)
ROUTES = [route for module in _MODULES for route in module.ROUTES]
