"""Redact the lines of a diff, so that each keeps its number."""

from collections.abc import Callable
from difflib import SequenceMatcher

from agister.common.secrets.redactor import MARK
from agister.reports.patches import Line

_MAX_COMPARED = 6000  # lines, as difflib is quadratic at worst


def redacted_lines(lines: list[Line], scrub: Callable[[str], str]) -> list[Line]:
    """Redact one file's lines together, as a secret such as a private key spans several."""
    before = [line.sign + line.text for line in lines]
    after = scrub("\n".join(before)).split("\n")
    if after == before or not lines:
        return lines
    if len(after) != len(before):
        after = _aligned(before, after)
    return [
        line._replace(text=text.removeprefix(line.sign))
        for line, text in zip(lines, after, strict=True)
    ]


def _aligned(before: list[str], after: list[str]) -> list[str]:
    """Put a mark in place of each line that the redaction joined to another."""
    aligned = [MARK] * len(before)
    matcher = SequenceMatcher(None, before[:_MAX_COMPARED], after[:_MAX_COMPARED])
    for _, start, end, first, last in matcher.get_opcodes():
        if end - start == last - first:
            aligned[start:end] = after[first:last]
    return aligned
