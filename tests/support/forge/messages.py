"""Requests, replies, and a face's table of routes."""

import json
import re
from dataclasses import dataclass, field
from email.message import Message
from urllib.parse import unquote, urlencode

GIT_ROUTES = {"info/refs": "git_refs", "git-upload-pack": "fetch", "git-receive-pack": "push"}
GIT_ROUTES["HEAD"] = "git_head"  # which git asks for after an empty list of refs
NAMES = {*GIT_ROUTES.values(), "attachment", "download", "graphql"}  # and each of any `Routes`


def selector(on):
    """Return a test of requests for route names joined by `|`, or a pattern of `METHOD /path`."""
    if not re.fullmatch(r"[a-z_|]+", on):
        return lambda request: bool(re.search(on, request.line))
    # With a misspelt name, `assert not forge.asked(name)` could never fail.
    names = set(on.split("|"))
    assert names <= NAMES, f"{on} is not among the routes {sorted(NAMES)}"
    return lambda request: request.name in names


@dataclass
class Request:
    method: str
    host: str
    path: str  # as sent, so still percent-encoded
    query: dict[str, str]
    headers: Message = field(repr=False)
    body: bytes = field(repr=False)
    name: str = ""  # of its route
    status: int | None = None  # None while it has had no answer

    @property
    def json(self):
        return json.loads(self.body or b"{}")

    @property
    def line(self):
        return f"{self.method} {self.path}"


@dataclass
class Reply:
    body: object = b""  # bytes are sent as they are, and anything else as JSON
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Refusal(Exception):
    """Raised by a route to answer with an error."""

    def __init__(self, status, body):
        self.reply = Reply(body, status)


class Routes:
    def __init__(self):
        self._routes = []

    def __call__(self, line, name):
        """Register `function(forge, request, **parts)` for a line such as `GET /issues/{number}`.

        A part is one segment, or with `{part*}` several. The name is what tests ask for.
        """
        pattern = re.sub(
            r"\{(\w+)\}", r"(?P<\1>[^/]+)", re.sub(r"\{(\w+)\*\}", r"(?P<\1>.+)", line)
        )

        NAMES.add(name)

        def register(function):
            self._routes.append((re.compile(pattern), line, name, function))
            return function

        return register

    def find(self, line):
        """Return (the line as registered, name, function, decoded parts), or None."""
        for pattern, template, name, function in self._routes:
            if match := pattern.fullmatch(line):
                parts = {key: unquote(value) for key, value in match.groupdict().items()}
                return template, name, function, parts
        return None


def page_of(forge, request, items, usual=30):
    """Return a reply with the page that was asked for, and links to the next and the last."""
    size = min(int(request.query.get("per_page", usual)), forge.page_size)
    page, last = int(request.query.get("page", 1)), max(1, -(-len(items) // size))
    url = f"https://{request.host}{request.path}"
    links = [
        f'<{url}?{urlencode(request.query | {"page": n})}>; rel="{r}"'
        for r, n in (("next", page + 1), ("last", last))
        if page < last
    ]
    headers = {"Link": ", ".join(links)} if links else {}
    return Reply(items[(page - 1) * size : page * size], headers=headers)
