"""The format of a brief's form."""

from typing import Literal

from agister.settings.formats.base import Fields, Header


class Part(Fields, frozen=True, kw_only=True):
    """A heading line and what follows it, up to the next heading of its level or above."""

    heading: str
    required: bool = False
    reference: Literal["file"] | None = None
    reads: str | None = None


class Brief(Header, frozen=True, kw_only=True):
    """The form that a brief's text must have."""

    parts: list[Part]
    template: str | None = None
