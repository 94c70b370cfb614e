"""Render templates. Whatever a template prints is redacted, then escaped."""

from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from litestar import Response, get
from markupsafe import Markup
from msgspec import UNSET

from agister.common.durations import show_duration
from agister.common.exact_text import readable
from agister.common.jsonvalues import as_text
from agister.common.log_text import TERMINAL_CODE
from agister.common.secrets.json_redactor import Scrubber
from agister.common.text import count, one_line, printable
from agister.delivery.goals.model import Fault
from agister.record.approvals import arguments_json, arguments_text
from agister.record.costs import show_cost
from agister.record.errors import message_of
from agister.record.model import Error
from agister.record.redact import scrubber_of
from agister.web.errors import START_OPTIONS

_WEB = Path(__file__).parent.parent
_plain_scrubber = cache(scrubber_of)
Html = Response[str]
page_route = partial(get, sync_to_thread=True)


def page(
    template: str, *, status: int = 200, scrubber: Scrubber | None = None, **variables: Any
) -> Html:
    """Render a page. One about a run passes that run's `scrubber`.

    Scrub a text yourself before you cut it, as half a secret is not recognised.
    """
    scrub = cache((scrubber or scrubber_of()).text)
    html = _ENVIRONMENT.get_template(template).render(variables, _scrub=scrub)
    return Response(readable(html), status_code=status, media_type="text/html")


@pass_context
def _finalize(context: Context, value: Any) -> Any:
    if value is None:
        return ""
    if isinstance(value, Markup | int | float):
        return value
    # An imported macro sees no page's context, unless it is imported `with context`.
    scrub = context.get("_scrub") or _plain_scrubber().text
    return printable(scrub(str(value)))


def _url(path: str, /, **query: Any) -> Markup:
    """Build a URL without the empty parameters. A list repeats its name for each item."""
    pairs = {name: value for name, value in query.items() if value not in (None, "", [], False)}
    encoded = urlencode(pairs, doseq=True, errors="replace")
    return Markup.escape(f"{path}?{encoded}" if encoded else path)


def _worded(error: Error | Fault) -> str:
    """Word a stored error with the fields of the forms, in place of flags."""
    if isinstance(error, Fault):
        error = Error(error.kind, error.message, cause=error.cause, fixes=error.fixes)
    return TERMINAL_CODE.sub("", message_of(error, START_OPTIONS))  # it may quote a program


def _local(moment: str) -> str:
    try:
        return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"
    except (ValueError, OverflowError):
        return moment


_ENVIRONMENT = Environment(
    loader=FileSystemLoader(_WEB / "html"),
    autoescape=True,
    finalize=_finalize,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters |= {
    "arguments": arguments_text,
    "arguments_json": arguments_json,
    "cost": show_cost,
    "duration": show_duration,
    "counted": count,
    "local": _local,
    "one_line": one_line,
    "worded": _worded,
    "text": partial(as_text, indent=2),
}
_ENVIRONMENT.tests["given"] = lambda value: value is not UNSET
_ENVIRONMENT.globals |= {"url": _url, "assets": sorted(p.name for p in (_WEB / "static").iterdir())}
