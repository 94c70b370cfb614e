"""The HTTP API. Its routes and fields are public, and stay."""

from agister.web.api import (
    artifacts,
    control,
    document,
    events,
    notifications,
    runs,
    templates,
    workflows,
)

ROUTES = [
    route
    for module in (artifacts, control, document, events, notifications, runs, templates, workflows)
    for route in module.ROUTES
]
