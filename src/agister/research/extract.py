"""Turn a document's bytes into a title and plain text. Nothing here uses the network."""

import io
import logging
import warnings
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from agister.common.advice import extra_advice
from agister.common.errors import AgisterError, BadValue
from agister.common.files import decode_text, plain_text
from agister.research.html_text import text_of

HTML, PDF, FEED = "text/html", "application/pdf", "application/rss+xml"
MAX_TITLE = 300
_SUFFIXES = {
    **dict.fromkeys((".html", ".htm", ".xhtml"), HTML),
    **dict.fromkeys((".md", ".markdown"), "text/markdown"),
    **dict.fromkeys((".txt", ".text", ".rst"), "text/plain"),
    **dict.fromkeys((".rss", ".atom"), FEED),
    ".pdf": PDF,
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".json": "application/json",
}
_FURNITURE = "self::nav or self::footer or self::header or self::aside"
_CUT = "[Only the start of this page could be read: it is nested too deeply, or is too large.]\n"

# These log each flaw that they get past, which Python would print on stderr.
for _library in ("pypdf", "trafilatura"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class Extracted(NamedTuple):
    kind: str  # page, pdf, table or feed
    title: str  # empty if the document states none
    text: str
    links: tuple[tuple[str, str], ...] = ()  # the label and the target of each, as written


class FeedEntry(NamedTuple):
    title: str
    url: str
    outlet: str
    published: str | None  # in UTC
    summary: str


def type_of_name(name: str) -> str | None:
    """Return the media type that a file's suffix stands for, if it can be read."""
    return _SUFFIXES.get(PurePosixPath(name).suffix.lower())


def can_read(media_type: str) -> bool:
    return media_type in _READERS


def extract(data: bytes, media_type: str, charset: str | None = None) -> Extracted:
    """Read a document. This can be slow, so keep it off the event loop.

    Raises BadValue for one that cannot be read, and AgisterError if the extra is missing.
    """
    if media_type not in _READERS:
        raise BadValue(f"is of type {media_type}", "use HTML, PDF, text, CSV, JSON or a feed")
    read = _guarded(lambda: _READERS[media_type](data, charset), media_type)
    title, text = " ".join(read.title.split())[:MAX_TITLE], plain_text(read.text)
    return Extracted(read.kind, _storable(title), _storable(text), read.links)


def feed_entries(data: bytes) -> list[FeedEntry]:
    """Read the entries of an RSS or Atom feed. Raises as `extract` does."""

    def read() -> list[FeedEntry]:
        if not (feed := _parse_feed(data)).get("version"):
            raise BadValue("is not an RSS or Atom feed", "check its address")
        return [_entry(each) for each in feed.entries]

    entries: list[FeedEntry] = _guarded(read, FEED)
    return entries


def without_markup(fragment: str) -> str:
    """Return the words of a few lines of HTML, such as a search result's snippet."""
    from html.parser import HTMLParser

    words: list[str] = []

    class Words(HTMLParser):
        def handle_data(self, data: str) -> None:
            words.append(data)

        def handle_starttag(self, tag: str, attrs: object) -> None:
            if tag in ("p", "br", "li", "div", "td"):
                words.append(" ")

    parser = Words()
    parser.feed(fragment)
    parser.close()
    return " ".join("".join(words).split())


def _guarded(read: Callable[[], Any], media_type: str) -> Any:
    try:
        return read()
    except BadValue:
        raise
    except ImportError as error:
        cause = f"reading {media_type} needs the package {error.name}"
        raise AgisterError(cause, extra_advice("research")) from None
    except Exception as error:  # parsers raise errors of every class for a damaged document
        cause = f"cannot be read as {media_type} ({str(error)[:200] or type(error).__name__})"
        raise BadValue(cause, "use another copy of it") from None


def _storable(text: str) -> str:
    """Replace the lone surrogates, and drop the NULs, that a PDF's fonts can map to."""
    return text.encode(errors="replace").decode().replace("\0", "")


def _decoded(data: bytes, charset: str | None) -> str:
    return data.decode(charset, errors="replace") if charset else decode_text(data)


def _text(data: bytes, charset: str | None) -> Extracted:
    return Extracted("page", "", _decoded(data, charset))


def _table(data: bytes, charset: str | None) -> Extracted:
    return Extracted("table", "", _decoded(data, charset))


def _html(data: bytes, charset: str | None) -> Extracted:
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")  # trafilatura tries to import it
    import trafilatura  # lxml alone reads a page in UTF-8 as Latin-1 unless it names its encoding

    markup = _decoded(data, charset) if charset else data  # or the page says what it is in
    tree = trafilatura.load_html(markup)
    if tree is None:  # a fragment, with no <html> around it
        tree = trafilatura.load_html(f"<html><body>{_decoded(data, charset)}</body></html>")
    if tree is None:
        return Extracted("page", "", "")
    title = tree.findtext(".//title") or tree.xpath("string(//h1)")
    anchors = tree.xpath(f"//a[@href][not(ancestor::*[{_FURNITURE}])]")
    links = tuple((" ".join(a.text_content().split()), a.get("href")) for a in anchors)
    is_cut = tree.getroottree().parser.error_log.filter_from_fatals()
    return Extracted("page", str(title), (_CUT if is_cut else "") + text_of(tree), links)


def _pdf(data: bytes, _charset: str | None) -> Extracted:
    import pypdf

    reader = pypdf.PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise BadValue("is a PDF that needs a password", "use a copy without one")
    text = "\n\n".join(page.extract_text().strip() for page in reader.pages)
    if not text.strip():
        raise BadValue("is a PDF with no text, such as a scan", "use a copy with a text layer")
    return Extracted("pdf", str((reader.metadata and reader.metadata.title) or ""), text)


def _xml(data: bytes, charset: str | None) -> Extracted:
    feed = _parse_feed(data)
    if not feed.get("version"):
        return _text(data, charset)
    entries = ("\n".join(filter(None, _entry(each))) for each in feed.entries)
    return Extracted("feed", feed.feed.get("title", ""), "\n\n".join(entries))


def _parse_feed(data: bytes) -> Any:
    import feedparser

    # Given bytes and not a stream, feedparser would open them as a path. Without its declarations
    # of entities, a small feed cannot grow into a huge one.
    stream = io.BytesIO(data.replace(b"<!ENTITY", b"<!NOTATION"))
    return feedparser.parse(stream, resolve_relative_uris=False)


def _entry(entry: Any) -> FeedEntry:
    when = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    title = entry.get("title", "")
    is_markup = "html" in entry.get("title_detail", {}).get("type", "")
    return FeedEntry(
        title=without_markup(title) if is_markup else title,
        url=entry.get("link", ""),
        outlet=entry.get("source", {}).get("title", ""),
        published="{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z".format(*when) if when else None,
        summary=without_markup(entry.get("summary", "")),
    )


_READERS: dict[str, Callable[[bytes, str | None], Extracted]] = {
    **dict.fromkeys((HTML, "application/xhtml+xml"), _html),
    **dict.fromkeys(("text/plain", "text/markdown", "text/x-markdown", "application/json"), _text),
    **dict.fromkeys(("text/csv", "application/csv", "text/tab-separated-values"), _table),
    **dict.fromkeys((FEED, "application/atom+xml", "application/rdf+xml"), _xml),
    **dict.fromkeys(("application/xml", "text/xml"), _xml),
    PDF: _pdf,
}
