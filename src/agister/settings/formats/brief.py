"""The format of a brief's form."""

from typing import Literal

from agister.settings.formats.base import Fields, Header


class Part(Fields, frozen=True, kw_only=True):
    """A section of a brief: a heading, and its text up to the next of the same or higher level."""

    heading: str
    required: bool = False
    reference: Literal["file"] | None = None
    reads: str | None = None


class Brief(Header, frozen=True, kw_only=True):
    """A brief form: the Markdown sections that the text of a brief must or may have."""

    parts: list[Part]
    template: str | None = None
