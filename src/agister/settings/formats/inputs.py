"""The format of the params and values of a process or a workflow."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Any

from agister.settings.formats.base import Argv, Fields


class Param(Fields, frozen=True, kw_only=True):
    """A param without a default is required."""

    default: Any = None
    description: str | None = None


class FromSource(Fields, frozen=True, kw_only=True, tag_field="source"):
    pass


class FromParam(FromSource, frozen=True, kw_only=True, tag="param"):
    """A param as text; a list or map as JSON. Without a name, the param of the value's name."""

    name: str | None = None
    allow_empty: bool = True


class FromFile(FromSource, frozen=True, kw_only=True, tag="file"):
    """A file's text, read from the launch directory, or text that the caller gives instead."""

    path: str
    form: Argv | None = None
    allow_empty: bool = True


class FromRevision(FromSource, frozen=True, kw_only=True, tag="git.revision"):
    """The commit that a revision names."""

    rev: str = "HEAD"


class FromChanges(FromSource, frozen=True, kw_only=True):
    base: str = "HEAD"
    head: str | None = None
    exclude: list[str] = []
    merge_base: bool = True


class FromDiff(FromChanges, frozen=True, kw_only=True, tag="git.diff"):
    """The diff from base to head; without head, to the worktree's content, new files included."""


class FromChangedFiles(FromChanges, frozen=True, kw_only=True, tag="git.changed_files"):
    """The paths that differ between base and head; without head, the worktree's content."""


class FromCollection(FromSource, frozen=True, kw_only=True, tag="workflow.collection"):
    """The outcomes of the nodes that ran together just before."""


Value = FromParam | FromFile | FromRevision | FromDiff | FromChangedFiles | FromCollection


class Inputs(Fields, frozen=True, kw_only=True):
    """The params that a caller gives, and the values made from them."""

    instruction: str | None = None
    params: dict[str, Param] = {}
    values: dict[str, Value] = {}
