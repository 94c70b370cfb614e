"""Find characters that a model reads and a person does not see."""

import re
import unicodedata
from collections.abc import Iterator

from agister.guards.report import Issue
from agister.guards.skills.rules import HIDDEN, INVISIBLE

_TAGS = "\U000e0000-\U000e007f"
_SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_DIRECTIONS = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_BLANKS = "\xad\u034f\u115f\u1160\u180e\u200b-\u200d\u2060-\u2064\u3164\ufeff\uffa0\ufff9-\ufffb"
_CONTROLS = "\x01-\x08\x0b\x0e-\x1f\x7f-\x9f"
_RUN = re.compile(f"[{_TAGS}{_SELECTORS}{_DIRECTIONS}{_BLANKS}{_CONTROLS}]+")
_FLAG = re.compile("\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,6}\U000e007f")
_SPELLING = re.compile(f"[{_SELECTORS}\u200b-\u200d\u180e]{{1,2}}")
_LONG_RUN = 8  # a byte, in two kinds of blank. A paste leaves fewer, or only one kind.


def hidden_issues(path: str, text: str) -> Iterator[Issue]:
    """Report each line's worst character. Those that spell emoji and scripts are left alone."""
    if not _RUN.search(text):
        return
    for number, line in enumerate(text.split("\n"), 1):
        line = _FLAG.sub("\U0001f3f4", line)
        runs = list(_RUN.finditer(line))
        has_rtl = bool(runs) and any(
            unicodedata.bidirectional(c) in ("R", "AL") for c in _seen(line)
        )
        odd = [run for run in runs if not _is_spelling(run, has_rtl)]
        if hiding := [run for run in odd if _hides_text(run[0]) or _disguises(run, has_rtl)]:
            message = f"invisible characters hide or reorder text ({_named(hiding[0][0])})"
            yield HIDDEN.at(path, number, message, _fix(hiding[0]))
        elif odd:
            message = f"holds an invisible character ({_named(odd[0][0])})"
            yield INVISIBLE.at(path, number, message, _fix(odd[0]))


def _seen(line: str) -> str:
    return _RUN.sub("", line)


def _is_spelling(run: re.Match[str], has_rtl: bool) -> bool:
    if "\u202e" in run[0]:  # it reverses even Latin letters, which no script needs
        return False
    if has_rtl and re.fullmatch(f"[{_DIRECTIONS}\u200c\u200d]{{1,4}}", run[0]):
        return True
    before = run.string[max(run.start() - 1, 0) : run.start()]
    if run[0] in ("\ufe0e", "\ufe0f"):  # as in a keycap, which starts with a digit
        return True
    return not before.isascii() and bool(_SPELLING.fullmatch(run[0]))


def _hides_text(run: str) -> bool:
    if re.search(f"[{_TAGS}\u202e]", run):
        return True
    blanks = re.sub(f"[{_CONTROLS}]", "", run)
    selectors = set(re.findall(f"[{_SELECTORS}]", run))
    return len(selectors) > 2 or (len(blanks) >= _LONG_RUN and len(set(blanks)) > 1)


def _disguises(run: re.Match[str], has_rtl: bool) -> bool:
    """Whether it splits a Latin word, or sets a direction in a line with no need for one."""
    around = run.string[max(run.start() - 1, 0) : run.end() + 1]
    if re.fullmatch("[A-Za-z][\u200b-\u200d\u2060\ufeff]+[A-Za-z]", around):
        return True
    return not has_rtl and bool(re.search("[\u202a-\u202e\u2066-\u2069]", run[0]))


def _named(run: str) -> str:
    return f"U+{ord(run[0]):04X} {unicodedata.name(run[0], '')}".rstrip()


def _fix(run: re.Match[str]) -> str:
    return f"delete it at column {run.start() + 1}, or type the line again; in code, use an escape"
