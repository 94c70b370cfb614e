"""Fetch a URL and read it as a document."""

from contextlib import suppress
from typing import NamedTuple

import httpx

from agister.common.errors import AgisterError, BadValue
from agister.common.files import digest
from agister.research.client import request, require_success
from agister.research.extract import PDF, can_read, type_of_name
from agister.research.guard import Guard, WebError, parse_url
from agister.research.reader import read_document

MAX_LINKS = 40
MAX_TEXT = 2_000_000  # characters that are kept of one document
_UNTYPED = ("", "application/octet-stream", "binary/octet-stream", "application/vnd.ms-excel")


class Document(NamedTuple):
    """Something that was read from the web, ready to be kept as a source."""

    reference: str
    kind: str
    title: str
    text: str
    digest: str  # of the bytes that were received, once decompressed


async def fetch(guard: Guard, address: str) -> tuple[Document, list[dict[str, str]]]:
    """Return the document that a URL leads to, and its links that the lists allow."""
    response = await request(guard, parse_url(address), check=_refuse_unreadable)
    require_success(response)
    url, data = response.url.copy_with(fragment=None), response.content
    media_type: str | None = _stated_type(response)
    if media_type in _UNTYPED:  # as downloads often are
        media_type = PDF if data.startswith(b"%PDF-") else type_of_name(url.path)
    if media_type is None:
        raise _unreadable("no known type")
    try:
        read = await read_document(data, media_type, _charset(response))
    except BadValue as error:
        raise WebError(f"{url} {error.cause}") from None
    except AgisterError as error:
        raise WebError(str(error)) from None
    if not read.text.strip():
        raise WebError(f"{url} has no text; a page that needs JavaScript cannot be read")
    text = read.text
    if len(text) > MAX_TEXT:
        text = f"{text[:MAX_TEXT]}\n[cut after {MAX_TEXT} of {len(text)} characters]"
    title = read.title or url.path.rstrip("/").rpartition("/")[2] or url.host
    document = Document(str(url), read.kind, title, text, digest(data))
    return document, _links(guard, url, read.links)


def _stated_type(response: httpx.Response) -> str:
    return str(response.headers.get("content-type", "")).partition(";")[0].strip().lower()


def _charset(response: httpx.Response) -> str | None:
    charset = response.charset_encoding
    if charset in ("iso-8859-1", "latin1"):  # as browsers read it, with curly quotes and the euro
        return "cp1252"
    try:
        return charset if charset and b"a".decode(charset, errors="replace") else None
    except (LookupError, ValueError):
        return None


def _refuse_unreadable(response: httpx.Response) -> None:
    media_type = _stated_type(response)
    if response.is_success and media_type not in _UNTYPED and not can_read(media_type):
        raise _unreadable(f"the type {media_type[:80]!r}")


def _unreadable(what: str) -> WebError:
    readable = "HTML, PDF, text, CSV, TSV, JSON, XML, RSS and Atom"
    return WebError(f"the document has {what}; only {readable} are read")


def _links(
    guard: Guard, page: httpx.URL, links: tuple[tuple[str, str], ...]
) -> list[dict[str, str]]:
    labels: dict[str, str] = {}
    for label, target in links[: 25 * MAX_LINKS]:
        with suppress(WebError, httpx.InvalidURL, ValueError):
            url = parse_url(str(page.join(target.strip())))
            guard.check_url(url)
            if label and url != page and len(str(url)) <= 300:
                labels.setdefault(str(url), label[:80])
    return [{"label": label, "url": url} for url, label in labels.items()][:MAX_LINKS]
