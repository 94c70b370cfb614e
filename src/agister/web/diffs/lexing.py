"""The program that runs Pygments. It reads files as JSON, and prints the colours of each.

A lexer's patterns can take minutes over odd text, and only a signal ends a match. So this is a
process of its own, with limits of CPU time, which a busy machine does not shorten.
"""

import json
import signal
import sys
import time

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String

_FILE_SECONDS, _ALL_SECONDS = 1.0, 3.0
_COLOURS = (  # the first that fits counts; each is a class in diffs.css
    ("k", (Keyword, Operator.Word, Name.Tag, Comment.Preproc, Generic.Heading, Generic.Subheading)),
    ("c", (Comment,)),
    ("s", (String,)),
    ("n", (Number, Name.Constant, Name.Attribute)),
    ("f", (Name.Function, Name.Class, Name.Decorator, Name.Builtin)),
)
PLAIN = "."


def _colours(lexer: Lexer, text: str) -> str:
    """Return a letter for each character of the text."""
    letters = []
    for _, token, value in lexer.get_tokens_unprocessed(text):
        fitting = (name for name, kinds in _COLOURS if any(token in kind for kind in kinds))
        letters.append(next(fitting, PLAIN) * len(value))
    colours = "".join(letters)
    return colours if len(colours) == len(text) else ""


def _expire(*_: object) -> None:
    raise TimeoutError


def _file(language: str, texts: list[str]) -> list[str]:
    try:
        lexer = get_lexer_by_name(language)
        signal.setitimer(signal.ITIMER_PROF, _FILE_SECONDS)
        try:
            return [_colours(lexer, text) for text in texts]
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except Exception:  # out of time, or a lexer's own fault: the file is shown plain
        return []


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, _expire)
    files = json.load(sys.stdin)
    json.dump(
        [_file(*file) if time.process_time() < _ALL_SECONDS else [] for file in files], sys.stdout
    )
