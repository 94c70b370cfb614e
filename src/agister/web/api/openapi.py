"""The OpenAPI document, and the failures that routes declare in it."""

from copy import deepcopy
from functools import partial
from typing import Annotated, Any

from litestar import Request, get, post
from litestar.openapi import OpenAPIConfig, ResponseSpec
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme
from litestar.params import HeaderParameter

from agister.common.version import VERSION
from agister.web.auth import API
from agister.web.errors import IDEMPOTENCY_HEADER, START_OPTIONS, Failure
from agister.web.scopes import READ, scope_of


def _with_scopes(document: dict[str, Any]) -> dict[str, Any]:
    document = deepcopy(document)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            if (scope := scope_of(method.upper(), path)) != READ:
                needed = f"the scope `{scope}`" if scope else "the server's own token"
                operation["description"] += f" Needs {needed}."
                operation["security"] = [{"token": [scope] if scope else []}]
    return document


class _Document(JsonRenderPlugin):
    """Adds the scopes, and keeps a released schema name, which Litestar takes from a module."""

    def render(self, request: Request[Any, Any, Any], openapi_schema: dict[str, Any]) -> bytes:
        document = super().render(request, _with_scopes(openapi_schema))
        return document.replace(b"record_model_Transition", b"record_types_Transition")


OPENAPI = OpenAPIConfig(
    "Agister",
    VERSION,
    path=API,
    render_plugins=[_Document()],  # the others load their pages from outside
    use_handler_docstrings=True,
    components=Components(security_schemes={"token": SecurityScheme("http", scheme="bearer")}),
    security=[{"token": []}],
)
_FAILURES = {
    400: "The request cannot be read",
    401: "The token is missing, wrong, revoked or expired",
    403: "The token lacks the scope, or the Host, the Origin or the directory is not allowed",
    404: "There is no such thing",
    409: "The run, its worktree or the goal is in no state for this",
    413: "The body is too large",
    422: "A field is wrong, and the error names it",
}


def failures(*statuses: int) -> dict[int, ResponseSpec]:
    """Describe these failures, and those that any request can meet, for `responses`."""
    return {
        status: ResponseSpec(Failure, description=_FAILURES[status], generate_examples=False)
        for status in sorted({400, 401, 403, 413, 422, *statuses})
    }


# Decorators for a route about one run, goal or other thing, which may be missing or busy.
read_route = partial(get, sync_to_thread=True, responses=failures(404, 409))
action_route = partial(post, status_code=200, sync_to_thread=True, responses=failures(404, 409))
start_route = partial(action_route, status_code=201, opt={"options": START_OPTIONS})
IdempotencyKey = Annotated[str | None, HeaderParameter(name=IDEMPOTENCY_HEADER)]
