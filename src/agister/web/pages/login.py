"""Signing in: the token becomes a cookie for pages, and the page's script keeps it for the API."""

import re

from litestar.params import FromQuery

from agister.web.auth import cookie_of, is_same
from agister.web.pages.jinja import Html, page, page_route
from agister.web.site import TheSite

_LOCAL_PATH = re.compile(r"/(?![/\\]|login)[!-~]*")
_COOKIE_LIFETIME = 30 * 86400


@page_route("/login")
def login(site: TheSite, token: FromQuery[str] = "", next: FromQuery[str] = "/") -> Html:
    is_right = is_same(token.strip(), site.token)
    is_wrong = bool(token) and not is_right
    onward = next if _LOCAL_PATH.fullmatch(next) else "/"
    status = 401 if is_wrong else 200
    response = page(
        "login.html", status=status, is_right=is_right, is_wrong=is_wrong, onward=onward
    )
    if is_right:
        name, value = cookie_of(site)
        response.set_cookie(name, value, max_age=_COOKIE_LIFETIME, httponly=True, samesite="strict")
    return response
