"""Every link within the README and the docs leads somewhere."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors(page):
    parsed = tokens(page)
    titles = (parsed[n + 1].content for n, t in enumerate(parsed) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    for token in (child for parent in tokens(page) for child in parent.children or ()):
        link = urlsplit(token.attrs.get("href") or token.attrs.get("src") or "")
        if link.scheme or not link.geturl():
            continue
        target = (page.parent / link.path).resolve() if link.path else page
        if not target.exists() or (link.fragment and link.fragment not in anchors(target)):
            yield link.geturl()


def test_each_link_and_anchor_resolves():
    pages = (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))
    assert [f"{page.name}: {link}" for page in pages for link in broken_links(page)] == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `title`\n\n```\n# comment\n```\n\n"
        "[a](#a-title) [b](page.md#comment) [c](gone.md) ![d](gone.png) [e](https://example.com)\n"
    )
    assert list(broken_links(page)) == ["page.md#comment", "gone.md", "gone.png"]
