"""The format of the params and values of a process or a workflow."""
# ruff: noqa: RUF012 (msgspec copies an empty default)

from typing import Any

from agister.settings.formats.base import Argv, Fields


class Param(Fields, frozen=True, kw_only=True):
    """A parameter that the caller passes. It is required unless it has a default."""

    default: Any = None
    description: str | None = None


class FromSource(Fields, frozen=True, kw_only=True, tag_field="source"):
    pass


class FromParam(FromSource, frozen=True, kw_only=True, tag="param"):
    """A param's value as text, with a list or map as JSON. `name` defaults to the value's name."""

    name: str | None = None
    allow_empty: bool = True


class FromFile(FromSource, frozen=True, kw_only=True, tag="file"):
    """The text of a file, relative to the launch directory, or text that the caller passes."""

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
    """The diff from `base` to `head`. Without `head`, to the worktree, including new files."""

    omit_generated: bool = False


class FromChangedFiles(FromChanges, frozen=True, kw_only=True, tag="git.changed_files"):
    """The paths that differ between `base` and `head`, or the worktree if `head` is not set."""


class FromCollection(FromSource, frozen=True, kw_only=True, tag="workflow.collection"):
    """The outcomes of the fan-out, parallel step or for_each just before this call."""


class FromContext(FromSource, frozen=True, kw_only=True, tag="context"):
    """The runbooks, skills and checks that `agister route` picks for these files and prompt."""

    files: Argv = Argv([])
    prompt: str = ""
    profile: str | None = None


Value = (
    FromParam | FromFile | FromRevision | FromDiff | FromChangedFiles | FromCollection | FromContext
)


class Inputs(Fields, frozen=True, kw_only=True):
    """The params that a caller gives, and the values made from them."""

    instruction: str | None = None
    params: dict[str, Param] = {}
    values: dict[str, Value] = {}
