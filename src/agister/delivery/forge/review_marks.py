"""The hidden marks by which Agister finds the reviews and comments that it left."""

import re

from agister.common.files import digest, hex_of

# On a line of its own, which the mark in a person's quotation is not.
_MARK = re.compile(r"(?m)^<!-- agister:review ([\w.-]+)(?: ([\w.-]+))?(?: text=(\w+))? -->")
_WITHDRAWN = "The latest review does not report this here."


def marked(body: str, key: str, finding: str | None = None) -> str:
    """End a review's body with its key, or an inline comment's with both keys and its digest."""
    keys = key if finding is None else f"{key} {finding} text={_digest(body)}"
    return f"{body.rstrip()}\n\n<!-- agister:review {keys} -->"


def mark_of(body: str) -> tuple[str, str | None] | None:
    """Return what `marked` was given. Anyone can write a mark, so check the author too."""
    found = _MARK.search(body)
    return (found[1], found[2]) if found else None


def added_to(body: str) -> str:
    """Return what a person wrote after the mark."""
    found = _MARK.search(body)
    return body[found.end() :].rstrip() if found else ""


def has_persons_words(body: str) -> bool:
    """Whether an inline comment was added to or edited, or is a person's with a pasted mark."""
    found = _MARK.search(body)
    if found is None or added_to(body):
        return True
    return found[3] not in (None, _digest(body[: found.start()].removeprefix(_WITHDRAWN)))


def _digest(text: str) -> str:
    """Leave out white space, which a forge may change."""
    return hex_of(digest("".join(text.split())))[:8]


def withdrawn(body: str) -> str:
    """Word a comment that stays only so that a person's words make sense."""
    return body if body.startswith(_WITHDRAWN) else f"{_WITHDRAWN}\n\n{body}"


def is_own_review(body: str) -> bool:
    """Whether `put_review` wrote this review or inline comment, and nobody added to it."""
    return mark_of(body) is not None and not added_to(body)
