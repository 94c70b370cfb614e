"""What is wrong with a setting, where, and how to fix it."""

import re
from collections.abc import Iterable

from msgspec import Struct

from agister.common.version import VERSION

ODD_SPACE = "[\xa0\u2000-\u200b\u202f\u205f\u3000]"  # what a paste from a web page leaves
ODD_SPACE_FIX = "replace the non-breaking or wide space here with a plain one"
_ODD_SPACE_AS_QUOTED = r"\\(?:xa0|u200[0-9ab]|u20[25]f|u3000)"


class Problem(Struct, frozen=True):
    file: str
    line: int
    field: str
    message: str
    fix: str = ""
    unknown: bool = False  # it names something that a newer version might know
    node: str = ""  # the workflow's node that it is about

    @property
    def full_message(self) -> str:
        return f"node {self.node}: {self.message}" if self.node else self.message

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        message = ": ".join(part for part in (place, self.field, self.full_message) if part)
        return f"{message}; {self.fix}" if self.fix else message


class UnreadableSettings(Exception):
    """A file that cannot be read any further."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


def paste_fix(text: str, line: int) -> str | None:
    """Suggest a fix, if text pasted from a page or a chat would explain an error at `line`."""
    if text.lstrip().startswith("```"):
        return "remove the Markdown ``` lines around it"
    near = "\n".join(text.split("\n")[max(line - 2, 0) : line])  # a parser may notice a line late
    if re.search(ODD_SPACE, near):
        return ODD_SPACE_FIX
    if re.search("[\u2018\u2019\u201c\u201d]", near):
        return "replace the curly quotes here with straight ones"
    return None


def has_odd_space(text: str) -> bool:
    """Tell whether a text, or a text that it quotes, has a space that only looks plain."""
    return re.search(f"{ODD_SPACE}|{_ODD_SPACE_AS_QUOTED}", text) is not None


def count_unknown(problems: Iterable[Problem]) -> int:
    return sum(problem.unknown for problem in set(problems))


def newer_version_line(unknown: int) -> str:
    return (
        f"{unknown} problem(s) name something this binary does not know; "
        f"the settings may need one newer than agister {VERSION}"
    )
