"""Signing in: the token becomes a cookie for pages, and the page's script keeps it for the API."""

import re
from typing import Any

from litestar import Response, get
from litestar.params import FromQuery

from agister.web.auth import cookie_of, is_same
from agister.web.pages.jinja import page
from agister.web.site import TheSite

_LOCAL_PATH = re.compile(r"/(?![/\\]|login)[!-~]*")
_COOKIE_LIFETIME = 30 * 86400


@get("/login", sync_to_thread=True)
def login(site: TheSite, token: FromQuery[str] = "", next: FromQuery[str] = "/") -> Response[Any]:
    is_right = is_same(token.strip(), site.token)
    is_wrong = bool(token) and not is_right
    onward = next if _LOCAL_PATH.fullmatch(next) else "/"
    status = 401 if is_wrong else 200
    response = page(
        "login.html", status=status, is_right=is_right, is_wrong=is_wrong, onward=onward
    )
    if is_right:
        response.set_cookie(
            *cookie_of(site), max_age=_COOKIE_LIFETIME, httponly=True, samesite="strict"
        )
    return response
