"""The format of `skills` in guards.yaml."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from agister.settings.formats.base import Fields


class SkillGuard(Fields, frozen=True, kw_only=True):
    """The canonical tree of skills, and its mirrors."""

    canonical: str | None = None
    mirrors: list[str] | None = None
    unmirrored: list[str] = []
