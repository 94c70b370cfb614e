"""The pages. They only read: what they change, they change through the API."""

from agister.web.pages import (
    charts,
    compare,
    goals,
    inbox,
    run,
    runs,
    signing,
    templates,
    workflows,
)

ROUTES = [
    route
    for module in (compare, charts, goals, inbox, run, runs, signing, templates, workflows)
    for route in module.ROUTES
]
