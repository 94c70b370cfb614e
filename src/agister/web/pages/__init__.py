"""The pages. They only read: what they change, they change through the API."""

from agister.web.pages import (
    charts,
    compare,
    councils,
    goals,
    inbox,
    login,
    run,
    runs,
    templates,
    workflows,
)

_MODULES = (compare, charts, councils, goals, inbox, run, runs, login, templates, workflows)
ROUTES = [route for module in _MODULES for route in module.ROUTES]
