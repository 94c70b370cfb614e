"""The OpenAPI document."""

from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme
from litestar.types import ControllerRouterHandler

from agister.common.version import VERSION
from agister.web.guard import API

OPENAPI = OpenAPIConfig(
    "Agister",
    VERSION,
    path=API,
    render_plugins=[JsonRenderPlugin()],  # the others load their pages from outside
    use_handler_docstrings=True,
    components=Components(security_schemes={"token": SecurityScheme("http", scheme="bearer")}),
    security=[{"token": []}],
)
ROUTES: list[ControllerRouterHandler] = []
