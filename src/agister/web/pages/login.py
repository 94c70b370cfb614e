"""Signing in: the token becomes a cookie for pages, and the page's script keeps it for the API.

A browser that has signed out also comes here, and its cookie is removed.
"""

import re

from litestar.params import FromQuery

from agister.web.auth import AnyRequest, cookie_of, sign_out_cookie, token_with
from agister.web.errors import HttpError
from agister.web.pages.jinja import Html, page, page_route
from agister.web.site import TheSite
from agister.web.tokens import SCOPES

_LOCAL_PATH = re.compile(r"/(?![/\\]|login)[!-~]*")
_COOKIE_LIFETIME = 30 * 86400


@page_route("/login")
def login(
    site: TheSite, request: AnyRequest, token: FromQuery[str] = "", next: FromQuery[str] = "/"
) -> Html:
    try:
        stored, is_right = token_with(site, token.strip()), True
    except HttpError:
        stored, is_right = None, False
    lacks = " ".join(scope for scope in SCOPES if stored and scope not in stored.scopes)
    is_wrong = bool(token) and not is_right
    onward = next if _LOCAL_PATH.fullmatch(next) else "/"
    status = 401 if is_wrong else 200
    response = page(
        "login.html",
        status=status,
        is_right=is_right,
        is_wrong=is_wrong,
        onward=onward,
        lacks=lacks,
    )
    if is_right:
        name, value = cookie_of(site, stored)
        response.set_cookie(name, value, max_age=_COOKIE_LIFETIME, httponly=True, samesite="strict")
    if (signed_out := sign_out_cookie(request)) in request.cookies:
        response.delete_cookie(signed_out)
        if not is_right:
            response.delete_cookie(cookie_of(site)[0])
    return response
