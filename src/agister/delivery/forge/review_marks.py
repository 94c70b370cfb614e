"""The hidden marks by which Agister finds the reviews and comments that it left."""

import re

_MARK = re.compile(r"<!-- agister:review ([\w.-]+)(?: ([\w.-]+))? -->\s*\Z")


def marked(body: str, key: str, finding: str | None = None) -> str:
    """End a review's body with its key, or an inline comment's with both keys."""
    keys = key if finding is None else f"{key} {finding}"
    return f"{body.rstrip()}\n\n<!-- agister:review {keys} -->"


def mark_of(body: str) -> tuple[str, str | None] | None:
    """Return what `marked` was given. Anyone can write a mark, so check the author too."""
    found = _MARK.search(body)
    return (found[1], found[2]) if found else None


def is_own_review(body: str) -> bool:
    """Whether `put_review` wrote this review or inline comment."""
    return mark_of(body) is not None
