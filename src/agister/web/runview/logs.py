"""The parts of a log that a page shows: its failure, if it has one, and its end."""

from collections.abc import Callable
from typing import Any, NamedTuple

from agister.common.log_text import failure_in, line_around, plain

_BEFORE, _AFTER, _END = 4000, 10_000, 6000  # characters
_WHOLE = 28_000
_MAX_LINE = 1000  # to which a cut moves, to leave a line whole
_MARGIN = 8192  # as for any text that is cut
_COMMAND_OUTPUT = {"exit_code", "stdout", "stderr", "lines"}
Scrub = Callable[[str], str]


class LogView(NamedTuple):
    path: str
    before: str  # or all that is shown, if no line is marked
    failure: str = ""
    after: str = ""
    end: str = ""  # follows a gap
    lacks_start: bool = False
    problem: str | None = None


def log_view(path: str, text: str, scrub: Scrub, failure: int | None) -> LogView:
    """Cut a plain log around the offset of its failure, or else to its end."""
    size = len(text)
    start = 0 if size <= _WHOLE else size - (_BEFORE + _AFTER + _END)
    if failure is not None:
        start = max(0, min(start, failure - _BEFORE))
    has_gap = failure is not None and size - start > _WHOLE
    stop = failure + _AFTER if failure is not None and has_gap else size
    shown = _part(text, start, stop, scrub)
    end = _part(text, size - _END, size, scrub) if has_gap else ""
    found = None if failure is None else failure_in(shown)  # redaction has moved it
    first, last = line_around(shown, found[1]) if found else (len(shown), len(shown))
    return LogView(path, shown[:first], shown[first:last], shown[last:], end, start > 0)


def _part(text: str, start: int, stop: int, scrub: Scrub) -> str:
    """Return about that slice, redacted, in whole lines."""
    part = scrub(text[max(0, start - _MARGIN) : stop + _MARGIN])
    if stop < len(text):
        part = part[: -min(_MARGIN, len(text) - stop)]
        part = part[: part.rfind("\n", -_MAX_LINE) + 1 or None]
    if start:
        part = part[min(_MARGIN, start) :]
        part = part[part.find("\n", 0, _MAX_LINE) + 1 :]
    return part


def is_command_output(value: Any) -> bool:
    if not (isinstance(value, dict) and value.keys() >= _COMMAND_OUTPUT):
        return False
    return isinstance(value["stdout"], str) and isinstance(value["stderr"], str)


def without_repeats(value: Any) -> Any:
    """Leave each command's output in a value with its text once, as plain text."""
    if is_command_output(value):
        texts = {stream: plain(value[stream]) for stream in ("stdout", "stderr")}
        kept = (value | texts).items()
        return {name: each for name, each in kept if name != "lines" and each not in ("", None)}
    if isinstance(value, dict):
        return {name: without_repeats(each) for name, each in value.items()}
    return list(map(without_repeats, value)) if isinstance(value, list) else value
