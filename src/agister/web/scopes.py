"""Which scope each route needs of a stored token. The server's own token needs none.

A route that may change something and is not listed here is closed to every stored token.
"""

from typing import Any

from litestar.connection import ASGIConnection

from agister.common.advice import agister_command
from agister.common.errors import AgisterError
from agister.delivery.goals.model import RUN_MARKS
from agister.record.log.reader import LogReader
from agister.web.auth import API
from agister.web.site import Site
from agister.web.tokens import Token

READ = "read"  # every token has it
_ROUTES = {
    # At /a2a the body says what is asked, so each method that writes checks for itself.
    READ: ("POST /runs/{run_id}/stream-ticket", "POST /runs/{run_id}/exports", "POST /a2a"),
    "runs:write": (
        *("POST /runs", "POST /forecasts", "DELETE /runs/{run_id}"),
        *(f"POST /runs/{{run_id}}/{verb}" for verb in ("continue", "pause", "resume", "cancel")),
        *("POST /runs/{run_id}/interventions", "POST /templates/{template_id}/run"),
        *("POST /runs/{run_id}/programs/{program_id}/stop", "POST /runs/{run_id}/a2a"),
        *("POST /notifications/{notification_id}/read", "POST /notifications/read-all"),
    ),
    "approvals:write": ("POST /runs/{run_id}/approvals/{approval_id}",),
    "goals:write": tuple(
        f"POST /goals/{{goal_id}}/{verb}"
        for verb in ("accept", "decline", "pause", "cancel", "retry", "refresh")
    ),
    "goals:work": (
        *("POST /goals", "POST /goals/{goal_id}/max-rounds"),
        *("POST /workers", "POST /workers/{worker_id}/stop"),
    ),
    "goals:publish": ("POST /goals/{goal_id}/publish",),
    "templates:write": (
        "POST /templates",
        *(f"{method} /templates/{{template_id}}" for method in ("PUT", "PATCH", "DELETE")),
    ),
}
_SCOPE_OF = {route: scope for scope, routes in _ROUTES.items() for route in routes}


def scope_of(method: str, path: str) -> str | None:
    """Return what a route needs, by its path as OpenAPI spells it. None is no stored token."""
    if method in ("GET", "HEAD", "OPTIONS"):
        return READ
    return _SCOPE_OF.get(f"{method} {path.removeprefix(API)}")


def require_scope(site: Site, connection: ASGIConnection[Any, Any, Any, Any]) -> None:
    """Refuse a routed request, before its body is read, unless its token has the scope."""
    token: Token | None = connection.auth
    if token is None:
        return
    scope = scope_of(str(connection.scope.get("method")), connection.scope["path_template"])
    if scope is None:
        cause = "no scope opens this route; it takes only the server's own token"
        raise AgisterError(cause, field="Authorization", category="forbidden")
    if scope not in (READ, *token.scopes):
        raise _lacks(token, scope, "this route")
    if scope == "runs:write" and (run_id := connection.path_params.get("run_id")):
        require_steering(site, token, run_id)


def require_steering(site: Site, token: Token | None, run_id: str) -> None:
    require_also(token, "runs:write", "steering a run")
    # A message to a goal's judge could get it accepted, and a cancel of its run fails it.
    if token and "goals:write" not in token.scopes and _is_of_a_goal(site, run_id):
        raise _lacks(token, "goals:write", "a goal's run")


def has_scopes(token: Token | None, *scopes: str) -> bool:
    return token is None or set(scopes).issubset(token.scopes)


def require_also(token: Token | None, scope: str, what: str) -> None:
    """Refuse a choice in the body that takes more than the route's own scope."""
    if token and scope not in token.scopes:
        raise _lacks(token, scope, what)


def _is_of_a_goal(site: Site, name: str) -> bool:
    first = LogReader(site.store.folder(site.run_id(name))).first_event()
    return first.request.metadata.keys() >= RUN_MARKS


def _lacks(token: Token, scope: str, what: str) -> AgisterError:
    flags = (word for each in (*token.scopes, scope) for word in ("--scope", each))
    fix = f"make one that has it with `{agister_command('tokens', 'create', *flags)}`"
    cause = f"{what} needs the scope {scope}, which this token lacks"
    return AgisterError(cause, fix, field="Authorization", category="forbidden")
