"""Markdown's tables, read so that a `|` drops no text."""

import re

from markdown_it.rules_block import StateBlock, table

# An escape, a code span that opens on a word, or the bar between two cells.
_PART = re.compile(r"\\.|(?<!`)(`+)(?![`\s]).*?(?<!`)\1(?!`)|(?<!\\)\|")


def whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a table, then split its rows again: the parser cuts code, and drops extra cells."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    rows: dict[int, list[int]] = {}
    for index, token in enumerate(state.tokens[first:], first):
        if token.type == "inline" and token.map:
            rows.setdefault(token.map[0], []).append(index)
    for line, indexes in rows.items():
        row = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
        for index, cell in zip(indexes, _cells(row.strip(), len(indexes)), strict=True):
            state.tokens[index].content = cell.replace("\\|", "|").strip()
    return True


def _cells(row: str, count: int) -> list[str]:
    """Split a row into `count` cells. The last takes whatever is left, bars included."""
    row = re.sub(r"^\||(?<!\\)\|$", "", row)
    bars = [part.start() for part in _PART.finditer(row) if part[0] == "|"][: count - 1]
    cells = [row[a + 1 : b] for a, b in zip([-1, *bars], [*bars, len(row)], strict=True)]
    return cells + [""] * (count - len(cells))
