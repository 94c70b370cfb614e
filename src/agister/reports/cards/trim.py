"""Redact, then cut, and keep count of what a card leaves out."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import msgspec

from agister.common.errors import OptionNames
from agister.common.exact_text import readable
from agister.common.jsonvalues import as_text, map_strings
from agister.common.secrets.json_redactor import Scrubber, without_named
from agister.common.text import shorten
from agister.record.errors import message_of
from agister.record.model import Error
from agister.reports.cards.markdown import markdown
from agister.reports.cards.model import Card, Omission, Suggestion

MAX_BYTES = 32_768
_SCALES = (1, 0.6, 0.3, 0.1, 0)
_SHORTEST = 40
T = TypeVar("T")
C = TypeVar("C", bound=Card)


class Trimmer:
    """Redacts and cuts the parts of one card, each to `scale` times its usual length."""

    def __init__(
        self, scale: float, redact: Callable[[str], str], names: OptionNames | None
    ) -> None:
        self.scale = scale
        self._redact = redact
        self._names = names
        self.omitted: list[Omission] = []
        self.shown_by: str | None = None  # the command for what is cut, unless another is named

    def leave_out(self, what: str, count: int | None, command: str | None = None) -> None:
        for earlier in self.omitted:
            if earlier.what == what:
                earlier.count = count and count + (earlier.count or 0)
                return
        command = command or self.shown_by
        self.omitted.append(Omission(what, count, command if self._fits(command) else None))

    def text(self, value: Any, limit: int = 200, what: str = "the rest of long texts") -> str:
        # JSON's escapes would hide a secret's shape, so its strings are redacted first.
        try:
            whole = as_text(map_strings(value, self._redact))
        except RecursionError:
            self.leave_out("values that are nested too deeply", 1)
            return "…"
        if len(whole) > self._length(limit):
            self.leave_out(what, None)
        return shorten(whole, self._length(limit))

    def error(self, error: Error, limit: int) -> str:
        return self.text(message_of(error, self._names), limit)

    def maybe(self, value: Any, limit: int = 200) -> str | None:
        return None if value is None else self.text(value, limit)

    def tail(self, log: str, limit: int, command: str) -> str:
        whole = self._redact(log).rstrip()
        end = "\n".join(whole[-self._length(limit) :].split("\n")[-30:])
        if len(end) < len(whole):
            self.leave_out("the start of long logs", None, command)
        return end

    def first(self, items: Sequence[T], limit: int, what: str) -> Sequence[T]:
        kept = items[: round(limit * self.scale)]
        if len(kept) < len(items):
            self.leave_out(what, len(items) - len(kept))
        return kept

    def last(self, items: Sequence[T], limit: int, what: str) -> Sequence[T]:
        return self.first(items[::-1], limit, what)[::-1]

    def mapping(self, entries: Mapping[str, Any], what: str) -> dict[str, str]:
        pairs = self.first(list(without_named(entries).items()), 12, what)
        return {self.text(name, 100): self.text(value) for name, value in pairs}

    def suggestions(self, entries: Sequence[Suggestion]) -> list[Suggestion]:
        """Drop each command that would be cut or redacted, as it would then do something else."""
        kept = [one for one in entries if self._fits(one.command)]
        if len(kept) < len(entries):
            what = "commands that are too long, or hold a secret or a control character"
            self.leave_out(what, len(entries) - len(kept))
        return kept

    def _fits(self, command: str | None) -> bool:
        if command is None or not command.isprintable() or self._redact(command) != command:
            return False
        return len(msgspec.json.encode(command)) <= (3000 if self.scale else 400)

    def _length(self, limit: int) -> int:
        return max(_SHORTEST, round(limit * self.scale))


def fitted(build: Callable[[Trimmer], C], scrubber: Scrubber, names: OptionNames | None) -> C:
    """Build the fullest card that is within the bound, as Markdown and as indented JSON."""
    redact = cache(lambda text: readable(scrubber.text(text)))
    for scale in _SCALES:
        card = build(Trimmer(scale, redact, names))
        forms = msgspec.json.format(msgspec.json.encode(card), indent=2), markdown(card).encode()
        if max(map(len, forms)) < MAX_BYTES:
            break
    return card
