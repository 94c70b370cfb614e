"""Durations as people write them: `500ms`, `90s`, `1h30m`, or a number of seconds."""

import re

from agister.common.errors import BadValue

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = r"\d{1,12}(?:\.\d+)?"
_PART = rf"({_NUMBER}) ?(ms|s|m|h|d) ?"
PATTERN = rf"^(?:{_NUMBER}|(?:{_PART})+)$"


def parse_duration(text: str) -> float:
    text = text.strip()
    if not re.match(PATTERN, text):
        raise BadValue(f"{text!r} is not a duration", "write it like 500ms, 90s, 10m or 1h30m")
    parts = re.findall(_PART, text) or [(text, "s")]
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def show_duration(seconds: float) -> str:
    if seconds < 1:
        return f"{round(seconds * 1000)}ms"
    if seconds < 59.95:
        return f"{round(seconds, 1):g}s"
    hours, rest = divmod(round(seconds), 3600)
    parts = zip((hours, *divmod(rest, 60)), "hms", strict=True)
    return "".join(f"{count}{unit}" for count, unit in parts if count)
