"""Redact, then cut, and keep count of what a card leaves out."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import msgspec

from agister.common.jsonvalues import as_text, encodable, map_strings
from agister.common.scrubbing import Scrubber, without_named
from agister.common.text import shorten
from agister.reports.cards.markdown import markdown
from agister.reports.cards.model import Card, Omission, Suggestion

MOST_BYTES = 32_768
_SCALES = (1, 0.6, 0.3, 0.1, 0)
_SHORTEST = 40
T = TypeVar("T")
C = TypeVar("C", bound=Card)


class Trimmer:
    """`scale` is the share of each usual length that this try at a card may have."""

    def __init__(self, scale: float, redact: Callable[[str], str]) -> None:
        self.scale = scale
        self._redact = redact
        self.omitted: list[Omission] = []
        self.shown_by: str | None = None  # the command for what is cut, unless another is named

    def leave_out(self, what: str, count: int | None, command: str | None = None) -> None:
        for earlier in self.omitted:
            if earlier.what == what:
                earlier.count = count and count + (earlier.count or 0)
                return
        command = command or self.shown_by
        self.omitted.append(Omission(what, count, command if self._fits(command) else None))

    def text(self, value: Any, most: int = 200, what: str = "the rest of long texts") -> str:
        # JSON's escapes would hide a secret's shape, so its strings are redacted first.
        try:
            whole = as_text(map_strings(value, self._redact))
        except RecursionError:
            self.leave_out("values that are nested too deeply", 1)
            return "…"
        if len(whole) > self._length(most):
            self.leave_out(what, None)
        return shorten(whole, self._length(most))

    def maybe(self, value: Any, most: int = 200) -> str | None:
        return None if value is None else self.text(value, most)

    def tail(self, log: str, most: int, command: str) -> str:
        whole = self._redact(log).rstrip()
        end = "\n".join(whole[-self._length(most) :].split("\n")[-30:])
        if len(end) < len(whole):
            self.leave_out("the start of long logs", None, command)
        return end

    def first(self, items: Sequence[T], most: int, what: str, command: str = "") -> Sequence[T]:
        kept = items[: round(most * self.scale)]
        if len(kept) < len(items):
            self.leave_out(what, len(items) - len(kept), command)
        return kept

    def last(self, items: Sequence[T], most: int, what: str) -> Sequence[T]:
        return self.first(items[::-1], most, what)[::-1]

    def mapping(self, given: Mapping[str, Any], what: str, most: int = 200) -> dict[str, str]:
        pairs = self.first(list(without_named(given).items()), 12, what)
        return {self.text(name, 100): self.text(value, most) for name, value in pairs}

    def suggestions(self, given: Sequence[Suggestion]) -> list[Suggestion]:
        """A command that was cut or redacted would do something else, so it goes whole."""
        kept = [one for one in given if self._fits(one.command)]
        if len(kept) < len(given):
            what = "commands that are too long, or hold a secret or a control character"
            self.leave_out(what, len(given) - len(kept))
        return kept

    def _fits(self, command: str | None) -> bool:
        if command is None or not command.isprintable() or self._redact(command) != command:
            return False
        return len(msgspec.json.encode(command)) <= (3000 if self.scale else 400)

    def _length(self, most: int) -> int:
        return max(_SHORTEST, round(most * self.scale))


def fitted(build: Callable[[Trimmer], C], scrubber: Scrubber) -> C:
    """The fullest card that is within the bound, as Markdown and as indented JSON."""
    redact = cache(lambda text: encodable(scrubber.text(text)))
    for scale in _SCALES:
        card = build(Trimmer(scale, redact))
        forms = msgspec.json.format(msgspec.json.encode(card), indent=2), markdown(card).encode()
        if max(map(len, forms)) < MOST_BYTES:
            break
    return card
