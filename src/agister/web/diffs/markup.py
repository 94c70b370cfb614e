"""Redacted code as HTML, with its colours, and with what cannot be seen spelt out."""

import re
from html import escape

from markupsafe import Markup

from agister.web.diffs.lexing import PLAIN

# Controls but for the tab, and what has no width, changes direction or passes for a space.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    r"\u2000-\u200f\u2028-\u202f\u205f-\u206f\u3164\ufe00-\ufe0d\ufeff\uffa0\ufff9-\ufffb"
    r"\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_SAME_LETTER = re.compile(r"(.)\1*")


def code_html(text: str, colours: str = "") -> Markup:
    """`colours` has a letter for each character from the first, and may end early."""
    parts = []
    for run in _SAME_LETTER.finditer(colours):
        html = _visible(text[run.start() : run.end()])
        parts.append(html if run[1] == PLAIN else f'<span class="t{run[1]}">{html}</span>')
    return Markup("".join(parts) + _visible(text[len(colours) :]))


def _visible(text: str) -> str:
    return _UNSEEN.sub(_spelt, escape(text))


def _spelt(found: re.Match[str]) -> str:
    name = "CR" if found[0] == "\r" else f"U+{ord(found[0]):04X}"
    return f"<mark>{name}</mark>"
