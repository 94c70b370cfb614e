"""Choose the comments on a pull request that ask for work."""

import re
from collections.abc import Collection
from typing import NamedTuple

from agister.delivery.forge.interface import Forge
from agister.delivery.forge.model import Comment
from agister.delivery.forge.review_marks import is_own_review
from agister.delivery.issues.text import trusted_comments

_BOT_COMMAND = re.compile(r"/[a-z][\w-]*( \S+)?")  # such as /retest, or /test unit
_MENTION = re.compile(r"(?<!\S)@[\w./-]+")
# Words and signs that ask for nothing, in a comment that has no others.
_COURTESY = re.compile(
    r"\b(?:thanks?(?: you| a lot)?|thx|ty|lgtm|looks? (?:good|great|fine)(?: to me)?|ship it"
    r"|(?:nice|great|good)(?: work| job)?|merging|cc|fyi)\b"
    r"|:(?:tada|rocket|heart|pray|shipit):|[🎉🚀❤🙏]"
)
# In a thread, these ask for what it says, and a bare `@property` or `/health` is likely code.
_AGREEMENT = re.compile(r":\+1:|:thumbsup:|\+1|👍[🏻-🏿]?|\b(?:approved|ptal|ping)\b")
_ADDRESSED = re.compile(r"\b(thanks?(?: you| a lot)?|thx|ty|cc|fyi)(?:[ ,:]+@[\w./-]+)+")


class Comments(NamedTuple):
    new: list[Comment]  # oldest first
    trusted: list[Comment]  # all that an agent may see
    left_out: int


def event_of_comment(comment: Comment) -> str:
    """Name it by its id alone, so that an edit buys no second round."""
    return f"comment {comment.id}"


def is_event_of_comment(event: str) -> bool:
    return event.startswith("comment ")


def read_comments(
    forge: Forge, number: int, trusted_names: list[str], answered: Collection[str]
) -> Comments:
    everyones = forge.comments(number)
    trusted = trusted_comments(forge, everyones, trusted_names)
    # The mark is an HTML comment, which the trusted text no longer has.
    own = {comment.id for comment in everyones if is_own_review(comment.body)}
    new = [
        comment
        for position, comment in enumerate(trusted)
        if comment.id not in own
        and event_of_comment(comment) not in answered
        and _asks_for_work(comment)
        and not _is_withdrawn(comment, trusted[position + 1 :])
    ]
    return Comments(new, trusted, len(everyones) - len(trusted))


def _asks_for_work(comment: Comment) -> bool:
    if comment.is_resolved or comment.review_state == "approved":
        return False
    rest = comment.body.casefold()
    if comment.thread:
        rest = _ADDRESSED.sub(r"\1", rest)
    elif _BOT_COMMAND.fullmatch(comment.body):
        return False
    else:
        rest = _AGREEMENT.sub("", _MENTION.sub("", rest))
    return bool(_COURTESY.sub("", rest).strip(" \t\n.,!:\ufe0f"))


def _is_withdrawn(comment: Comment, later: list[Comment]) -> bool:
    """Whether it is a review whose author has approved since. A thread stays open till resolved."""
    approvers = (each.author for each in later if each.review_state == "approved")
    return comment.kind == "review" and comment.author in approvers
