"""GitHub's REST and GraphQL requests, with their pages and their errors."""

import re
from collections.abc import Iterator
from typing import Any, Generic, TypeVar
from urllib.parse import urlsplit

from msgspec import Raw, Struct

from agister.common.text import one_line, printable
from agister.delivery.forge.failures import forbidden, not_found, rate_limited
from agister.delivery.forge.interface import ForgeUnavailable, TooLarge
from agister.delivery.forge.model import ForgeProject
from agister.delivery.forge.program import REPLY_LIMIT, decoded, has_option, request

MAX_PAGES = 100
T = TypeVar("T")


class Account(Struct):
    login: str


class _GraphError(Struct):
    message: str = ""
    type: str = ""


class _GraphReply(Struct):
    data: Raw = Raw(b"null")
    errors: list[_GraphError] = []


class PageInfo(Struct, rename="camel"):
    has_next_page: bool
    end_cursor: str | None


class Connection(Struct, Generic[T], rename="camel"):
    page_info: PageInfo
    nodes: list[T]


def get(project: ForgeProject, path: str, form: type[T], what: str) -> T:
    return decoded(request(project, "GET", path, what=what), form, what)


def pages(project: ForgeProject, path: str, form: type[T], what: str) -> Iterator[T]:
    """Yield each page of a REST list."""
    path, _, query = path.partition("?")
    query = "&".join(filter(None, (query, "per_page=100")))
    for _ in page_numbers(what):
        reply = request(project, "GET", f"{path}?{query}", what=what)
        yield decoded(reply, form, what)
        following = re.search(r'<([^>]*)>;\s*rel="next"', reply.headers.get("link", ""))
        if following is None:
            return
        query = urlsplit(following[1]).query  # a reply never chooses where the login is sent


def page_numbers(what: str) -> Iterator[int]:
    """Count pages, and raise if the caller wants too many."""
    yield from range(MAX_PAGES)
    raise TooLarge(f"could not {what}: the list has more than {MAX_PAGES} pages")


def download(
    project: ForgeProject, path: str, what: str, limit: int = REPLY_LIMIT, tail: int | None = None
) -> bytes:
    """Get what is not JSON. A newer gh prints escape codes only if an option allows them."""
    option = "--allow-escape-sequences"
    options = (option,) if has_option(project, option, what) else ()
    return request(project, "GET", path, what=what, options=options, limit=limit, tail=tail).body


def graphql(
    project: ForgeProject, query: str, variables: dict[str, Any], form: type[T], what: str
) -> T:
    """Return a query's data. Any error raises, as data beside an error is not whole."""
    reply = request(project, "POST", "graphql", {"query": query, "variables": variables}, what=what)
    answer = decoded(reply, _GraphReply, what)
    if not answer.errors:
        return decoded(reply._replace(body=bytes(answer.data)), form, what)
    kinds = {error.type for error in answer.errors}
    said = printable(one_line(" ".join(error.message for error in answer.errors), 400))
    cause = f"could not {what}: {project.host} answered: {said}"
    if kinds & {"RATE_LIMITED", "RATE_LIMIT"}:
        raise rate_limited(project, what, reply.headers)
    if "NOT_FOUND" in kinds:
        raise not_found(project, cause)
    if kinds & {"FORBIDDEN", "INSUFFICIENT_SCOPES"}:
        raise forbidden(project, cause)
    raise ForgeUnavailable(cause, "try again later")
