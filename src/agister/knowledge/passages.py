"""Cut a text into the overlapping passages that are searched, and put it together again."""

from collections.abc import Iterable, Iterator

LENGTH, OVERLAP = 800, 150  # characters
_BREAKS = ("\n\n", "\n", ". ", "。", " ")  # the best first


def cut(text: str) -> Iterator[tuple[int, str]]:
    """Yield each passage's start and text. Together they hold every character."""
    start = 0
    while len(text) - start > LENGTH:
        end = _last_break(text, start + LENGTH // 2, start + LENGTH)
        yield start, text[start:end]
        start = _first_break(text, end - OVERLAP, end - OVERLAP // 3)
    yield start, text[start:]


def joined(passages: Iterable[tuple[int, str]]) -> str:
    """Return the text that consecutive passages cover."""
    parts, end = [], 0
    for start, text in passages:
        parts.append(text[max(0, end - start) :])
        end = start + len(text)
    return "".join(parts)


def _last_break(text: str, low: int, high: int) -> int:
    for mark in _BREAKS:
        if (at := text.rfind(mark, low, high)) >= 0:
            return at + len(mark)
    return high


def _first_break(text: str, low: int, high: int) -> int:
    for mark in _BREAKS:
        if (at := text.find(mark, low, high)) >= 0:
            return at + len(mark)
    return low
