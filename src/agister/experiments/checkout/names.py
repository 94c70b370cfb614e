"""Which paths a task's tree may hold."""

from agister.common.errors import AgisterError
from agister.common.exact_text import readable


def require_plain_name(name: str) -> None:
    """Refuse a path that a plan cannot store, or that would lead out of a checkout's files."""
    if (shown := readable(name)) != name:
        raise AgisterError(f"the file name {shown!r} is not UTF-8", "rename that file")
    if "\0" in name or {"", ".", "..", ".git"}.intersection(name.lower().split("/")):
        raise AgisterError(f"a checkout cannot have a file {name!r}", "rename that file")
