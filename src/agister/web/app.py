"""The routes of one server, put together."""

from functools import partial
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from types import ModuleType
from typing import Any

from litestar import Litestar, Response, Router
from litestar.connection import ASGIConnection
from litestar.di import Provide
from litestar.handlers import HTTPRouteHandler
from litestar.params import QueryParameter
from litestar.static_files import create_static_files_router
from litestar.types import ASGIApp

from agister.common.errors import AgisterError
from agister.common.text import shorten, suggest
from agister.notifications.service import notifying
from agister.operations.live.needs import goal_news
from agister.web import api, pages
from agister.web.a2a.routes import ROUTES as A2A_ROUTES
from agister.web.api.openapi import OPENAPI
from agister.web.auth import API, MAX_BODY, AnyRequest, Guard, is_api
from agister.web.errors import Failure, failure_of
from agister.web.pages.jinja import Html, page
from agister.web.scopes import require_scope
from agister.web.site import Site


async def _refuse_unknown_query(request: AnyRequest) -> None:
    """Refuse a query parameter that the route lacks, or a misspelt filter would match all."""
    fields = request.route_handler.parsed_fn_signature.parameters
    definitions = {name: field.kwarg_definition for name, field in fields.items()}
    known = [
        definition.name or name
        for name, definition in definitions.items()
        if isinstance(definition, QueryParameter)
    ]
    if unknown := request.query_params.keys() - known:
        name = min(unknown)
        fix = suggest(name, known, "" if known else "this route takes none")
        raise AgisterError(f"there is no query parameter {shorten(name, 60)!r}; {fix}", field=name)


def routes_in(package: ModuleType) -> list[HTTPRouteHandler]:
    """Collect every route that a module of the package defines, at any depth."""
    names = (module.name for module in walk_packages(package.__path__, f"{package.__name__}."))
    members = (member for name in names for member in vars(import_module(name)).values())
    return [member for member in members if isinstance(member, HTTPRouteHandler)]


def make_app(site: Site) -> ASGIApp:
    def on_error(request: AnyRequest, error: Exception) -> Response[Failure] | Html:
        handler = request.scope.get("route_handler")
        status, failure = failure_of(error, handler.opt.get("options") if handler else None)
        if not is_api(request.scope["path"]):
            return page("error.html", status=status, code=status, problem=failure.error)
        allowed = getattr(error, "headers", None) or {}
        return Response(failure, status_code=status, headers=allowed, media_type="application/json")

    async def check_scope(connection: ASGIConnection[Any, Any, Any, Any], _: object) -> None:
        require_scope(site, connection)

    static = create_static_files_router("/static", [Path(__file__).with_name("static")])
    app = Litestar(
        [
            Router(API, route_handlers=routes_in(api), before_request=_refuse_unknown_query),
            Router("/", route_handlers=[*routes_in(pages), static], include_in_schema=False),
            Router("/", route_handlers=A2A_ROUTES, include_in_schema=False),
        ],
        dependencies={"site": Provide(lambda: site, sync_to_thread=False)},
        guards=[check_scope],
        exception_handlers={Exception: on_error},
        lifespan=[notifying(site.store, partial(goal_news, site.store.home), site.closing)],
        openapi_config=OPENAPI,
        request_max_body_size=MAX_BODY,
        logging_config=None,
    )
    return Guard(app, site)
