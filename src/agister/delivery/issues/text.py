"""Reduce what someone wrote on a forge to what its readers see, and keep only trusted comments."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from msgspec import structs

from agister.common.log_text import TERMINAL_CODE
from agister.delivery.forge.interface import Forge
from agister.delivery.forge.model import Comment

# These show as nothing, though Unicode files them under letters and marks.
_BLANK = re.compile("[\u034f\u115f\u1160\u3164\uffa0\ufe00-\ufe0f\U000e0000-\U000e0fff]")
_JOINERS = "\u200c\u200d\ufe0f"  # part of the spelling of emoji, Persian and Indic scripts


def plain_text(text: str) -> str:
    """Drop control codes and invisible characters from text that is not Markdown, such as a log."""
    text = TERMINAL_CODE.sub("", re.sub(r"\r\n?", "\n", text))
    return re.sub(r"[^\t\n -~]+", lambda run: _without_invisible(run[0]), text)


def _without_invisible(run: str) -> str:
    kept = ""
    for character in run:
        is_control = unicodedata.category(character) in ("Cc", "Cf", "Cs")
        joins = character in _JOINERS and kept and not kept.endswith((character, *_JOINERS[:2]))
        if joins or not (is_control or _BLANK.match(character)):
            kept += character
    return kept


def visible_text(text: str) -> str:
    """Drop what the forge's page does not show of this Markdown. Code stays as it is."""
    from agister.delivery.issues.markdown import without_hidden

    # Characters go last: dropping one first could make a fence of what the forge takes for none.
    return plain_text(without_hidden(re.sub(r"\r\n?", "\n", text))).strip("\n").rstrip()


def is_trusted(forge: Forge, login: str, trusted: Iterable[str], *, is_bot: bool = False) -> bool:
    """Whether the account is named in `trusted`, or is a person who may push."""
    if login.casefold() in {name.removeprefix("@").casefold() for name in trusted}:
        return bool(login)
    return bool(login) and not is_bot and forge.can_write(login)


def trusted_comments(
    forge: Forge, comments: Iterable[Comment], trusted: Iterable[str]
) -> list[Comment]:
    """Keep the trusted authors' comments that are not hidden, each with only its visible text.

    A body may then be empty. Raises if the forge cannot say who may push.
    """
    names = list(trusted)

    @cache
    def trusts(login: str, is_bot: bool) -> bool:
        return is_trusted(forge, login, names, is_bot=is_bot)

    return [
        structs.replace(comment, body=visible_text(comment.body))
        for comment in comments
        if not comment.is_hidden and trusts(comment.author, comment.is_bot)
    ]
