"""One thing that differs between two runs, with a bounded and redacted diff of its text."""

import difflib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec import Struct

from agister.common.jsonvalues import as_text
from agister.common.secrets.json_redactor import Scrubber
from agister.common.text import one_line, shorten
from agister.record.run_folder import DamagedFile

_SHORT = 120  # characters of a value that is shown without a diff
_COMPARED_LINES = 2000  # difflib is quadratic at worst
_MAX_LINES, _MAX_LINE, _MAX_DIFF, _MAX_TOTAL = 200, 2000, 16_000, 256_000
_CONTEXT = 3

Reader = Callable[[], str]


class Difference(Struct, frozen=True):
    """`a` and `b` are short values or digests, and null for a run that has no such thing."""

    what: str
    a: str | None = None
    b: str | None = None
    diff: str | None = None
    note: str | None = None  # why the diff is cut or absent


class Differ:
    """Makes the diffs of one comparison, which share a bound on their size."""

    def __init__(self, scrubber: Scrubber) -> None:
        self.redact = scrubber.text
        self._room = _MAX_TOTAL

    def values(self, what: str, a: Any, b: Any) -> Iterator[Difference]:
        if _canonical(a) == _canonical(b):
            return
        one, two = (None if v is None else self.redact(as_text(v)) for v in (a, b))
        if a is not None and b is not None and as_text(a) == as_text(b):  # 1 and "1"
            one, two = self.redact(_canonical(a)), self.redact(_canonical(b))
        if one != two and all(len(t) <= _SHORT and "\n" not in t for t in (one or "", two or "")):
            yield Difference(what, one, two)
        else:
            one, two = (text and one_line(text, _SHORT) for text in (one, two))
            yield self.texts(what, one, two, lambda: _as_lines(a), lambda: _as_lines(b))

    def fields(self, a: Mapping[str, Any], b: Mapping[str, Any]) -> Iterator[Difference]:
        for name in {**a, **b}:
            yield from self.values(name, a.get(name), b.get(name))

    def texts(
        self, what: str, a: str | None, b: str | None, read_a: Reader, read_b: Reader
    ) -> Difference:
        if self._room <= 0:
            return Difference(what, a, b, note="no diff: the comparison is at its size limit")
        texts = []
        for side, read in (("A", read_a), ("B", read_b)):
            try:
                texts.append(self.redact(read()))
            except (DamagedFile, ValueError):
                return Difference(what, a, b, note=f"no diff: {side}'s copy is missing or changed")
        if texts[0] == texts[1]:
            return Difference(what, a, b, note="no diff: the texts are equal once redacted")
        diff, is_cut = unified(*texts)
        self._room -= len(diff)
        return Difference(what, a, b, diff, "the diff is cut short" if is_cut else None)


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def _as_lines(value: Any) -> str:
    return "" if value is None else as_text(value, indent=2)


def unified(a: str, b: str) -> tuple[str, bool]:
    """Return the diff, and whether any of it was left out."""
    if not a.endswith("\n") and not b.endswith("\n"):
        a, b = a and a + "\n", b and b + "\n"
    one, two = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (a, b))
    skipped = max(0, _equal_lines(one, two) - _CONTEXT)
    one, two = one[skipped:], two[skipped:]
    tail = _equal_lines(one[::-1], two[::-1]) - 2 * _CONTEXT
    if tail > 0:
        one, two = one[:-tail], two[:-tail]
    hunks = difflib.unified_diff(one[:_COMPARED_LINES], two[:_COMPARED_LINES], "A", "B")
    lines = [part for line in hunks for part in _renumbered(line, skipped)]
    diff = shorten("\n".join(shorten(line, _MAX_LINE) for line in lines[:_MAX_LINES]), _MAX_DIFF)
    return diff + "\n", diff != "\n".join(lines) or max(len(one), len(two)) > _COMPARED_LINES


def _equal_lines(one: list[str], two: list[str]) -> int:
    unequal = (n for n, (x, y) in enumerate(zip(one, two, strict=False)) if x != y)
    return next(unequal, min(len(one), len(two)))


def _renumbered(line: str, skipped: int) -> list[str]:
    if line.startswith("@@"):
        line = re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + skipped), line)
    return [line[:-1]] if line.endswith("\n") else [line, "\\ No newline at end of file"]
