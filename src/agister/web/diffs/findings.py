"""Findings as a diff shows them."""

from agister.common.text import shorten
from agister.web.diffs.view import Finding, Scrub

_MAX_TEXT = 2000


def shown_finding(scrub: Scrub, file: str | None, line: int | None, **texts: str | None) -> Finding:
    """Cut a finding's texts, which the page has in full elsewhere."""
    cut = {name: shorten(scrub(text), _MAX_TEXT) for name, text in texts.items() if text}
    return {"title": "", **cut, "file": file and shorten(file, 4096), "line": line}
