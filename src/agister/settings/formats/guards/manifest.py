"""The format of `manifest` in guards.yaml."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Literal

from agister.settings.formats.base import Fields


class ManifestCommand(Fields, frozen=True, kw_only=True):
    """A command that the manifest lists. It replaces one that was found under the same name."""

    command: str
    description: str = ""
    docs: list[str] = []


class ManifestGuard(Fields, frozen=True, kw_only=True):
    """What the capability manifest and the files made from it say."""

    name: str | None = None
    description: str | None = None
    url: str | None = None
    commands: dict[str, ManifestCommand] = {}
    docs: list[str] = []
    exclude: list[str] = []
    omit: list[Literal["llms.txt", "AGENT_SKILLS.md", "agenticweb.md"]] = []
