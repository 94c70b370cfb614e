"""Read what was picked, and lay out as much of it as fits the budget."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from agister.common.errors import BadValue
from agister.common.files import digest
from agister.common.secrets.redactor import Redactor
from agister.common.text import code_span, is_blank, listing, ticks_around
from agister.guards.route.instructions import MAX_FILE
from agister.guards.route.model import Candidate, Item
from agister.guards.route.tokens import count_tokens
from agister.guards.tree import Tree

OVER_BUDGET = "does not fit the budget"
_HEADINGS = {"instructions": "Instructions", "runbook": "Runbook", "skill": "Skill"}
_MAX_NAMED = 8


class Pack(NamedTuple):
    picked: list[Item]
    dropped: list[Item]
    text: str


def make_pack(
    tree: Tree, candidates: Iterable[Candidate], max_tokens: int, known: Collection[str] = ()
) -> Pack:
    """Take whole items in order while they fit. `known` are files that the reader already has."""
    sections = _sections(tree, candidates, known)
    unread = [item for item, section in sections if not section]
    readable = [(item, section) for item, section in sections if section]
    room = max_tokens
    while True:
        picked, left_out = _fitting(readable, room)
        body = "".join(section for _, section in picked)
        text = body + _note(left_out, max_tokens // 4)
        if (excess := count_tokens(text) - max_tokens) <= 0:
            break
        room = count_tokens(body) - excess  # the note of what was left out needs room too
    for item in left_out:
        item.dropped_because = OVER_BUDGET
    return Pack([item for item, _ in picked], [*left_out, *unread], text.removesuffix("\n"))


def _sections(
    tree: Tree, candidates: Iterable[Candidate], known: Collection[str]
) -> list[tuple[Item, str]]:
    """Return each item with its part of the pack. A link or a copy joins the first one."""
    sections, redact = [], Redactor({}).redact_tokens
    by_name: dict[tuple[bool, str], Item] = {}
    by_text: dict[str, Item] = {}
    known_texts = set()
    for file in known:
        with suppress(BadValue):
            known_texts.add(tree.text(file, MAX_FILE).strip())
    for kind, name, path, why in candidates:
        key = path is None, path or name
        if key not in by_name:
            item, section = Item(kind=kind, name=redact(name), path=path, why=[]), ""
            try:
                text = tree.text(path, MAX_FILE) if path else name
            except BadValue as error:
                item.dropped_because = error.cause
            else:
                if is_blank(text) or text.strip() in known_texts:
                    continue
                if same := by_text.get(text.strip()):
                    same.why.append(why)
                    continue
                section = redact(_section(item, text))
                item.tokens, item.digest = count_tokens(section), digest(text)
                by_text[text.strip()] = item
            by_name[key] = item
            sections.append((item, section))
        by_name[key].why.append(why)
    for item, _ in sections:
        item.why = [*dict.fromkeys(item.why)]
    return sections


def _section(item: Item, text: str) -> str:
    heading = f"{_HEADINGS[item.kind]}: {code_span(item.path)}" if item.path else "Check"
    ticks = ticks_around(text)
    return f"## {heading}\n\n{ticks}\n{text.rstrip()}\n{ticks}\n\n"


def _fitting(
    sections: list[tuple[Item, str]], room: int
) -> tuple[list[tuple[Item, str]], list[Item]]:
    picked, left_out = [], []
    for item, section in sections:
        if (tokens := item.tokens or 0) <= room:
            picked.append((item, section))
            room -= tokens
        else:
            left_out.append(item)
    return picked, left_out


def _note(left_out: list[Item], max_tokens: int) -> str:
    """Name as many of the items that were left out as `max_tokens` allows."""
    if not left_out:
        return ""
    names = [code_span(item.path or item.name) for item in left_out]
    for shown in range(_MAX_NAMED, 0, -1):
        note = f"## Left out for size\n\n{listing(names, shown)}\n\n"
        if count_tokens(note) <= max_tokens:
            return note
    return f"## Left out for size\n\n{len(names):,} more\n\n"
