"""The formats of a page, by name."""

from collections.abc import Callable
from typing import Literal

from agister.reports.page.build import Page
from agister.reports.page.github import as_annotations
from agister.reports.page.markdown import as_markdown
from agister.reports.page.sarif import as_sarif
from agister.reports.page.text import as_plain_text

Format = Literal["text", "markdown", "github", "sarif"]
WRITERS: dict[Format, Callable[[Page], str]] = {
    "text": as_plain_text,
    "markdown": as_markdown,
    "github": as_annotations,
    "sarif": as_sarif,
}
