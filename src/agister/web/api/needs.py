"""What waits for the user."""

from typing import Annotated

from litestar.params import QueryParameter

from agister.operations.live.needs import Needs, list_needs
from agister.web.api.openapi import failures, read_route
from agister.web.site import TheSite


@read_route("/needs-you", responses=failures())
def needs_you(
    site: TheSite,
    limit: Annotated[int, QueryParameter(ge=0, le=200)] = 50,
    offset: Annotated[int, QueryParameter(ge=0)] = 0,
) -> Needs:
    """The approvals, tool calls and goals that wait for you, oldest first. `count` is of all."""
    return list_needs(site.store.home, limit, offset)
