"""Requests to GitLab's REST API, for one project."""

from collections.abc import Iterator
from typing import TypeVar
from urllib.parse import quote, urlencode

from agister.delivery.forge.interface import ForgeUnavailable
from agister.delivery.forge.model import ForgeProject
from agister.delivery.forge.program import decoded, request

_MOST_PAGES = 500  # GitLab serves no offset past 50,000

T = TypeVar("T")


class Api:
    def __init__(self, project: ForgeProject) -> None:
        self.project = project
        self.root = f"projects/{quote(project.path, safe='')}"

    def get(self, path: str, form: type[T], what: str) -> T:
        return self.send("GET", path, None, form, what)

    def send(self, method: str, path: str, body: object, form: type[T], what: str) -> T:
        return decoded(request(self.project, method, path, body, what=what), form, what)

    def get_all(self, path: str, form: type[list[T]], what: str, **query: str) -> list[T]:
        return list(self.each(path, form, what, **query))

    def each(self, path: str, form: type[list[T]], what: str, **query: str) -> Iterator[T]:
        """Read page by page. A short one need not be the last: GitLab hides items after paging."""
        for page in range(1, _MOST_PAGES + 1):
            # Quoted, since glab takes `:id` and the like for names to fill in.
            fields = urlencode({**query, "per_page": 100, "page": page}, quote_via=quote)
            reply = request(self.project, "GET", f"{path}?{fields}", what=what)
            yield from decoded(reply, form, what)
            has_link = 'rel="next"' in reply.headers.get("link", "")
            if not reply.headers.get("x-next-page", has_link):
                return
        cause = f"could not {what}: the list has more than {_MOST_PAGES} pages"
        raise ForgeUnavailable(cause, "try again later")
