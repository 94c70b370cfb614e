"""The page of all that waits for the user."""

from typing import Annotated

from litestar.params import QueryParameter

from agister.operations.live.needs import list_needs
from agister.web.pages.jinja import Html, page, page_route
from agister.web.site import TheSite

_PAGE = 50


@page_route("/needs-you")
def needs_page(site: TheSite, offset: Annotated[int, QueryParameter(ge=0)] = 0) -> Html:
    listed = list_needs(site.store.home, _PAGE, offset)
    return page("needs.html", listed=listed, offset=offset)
