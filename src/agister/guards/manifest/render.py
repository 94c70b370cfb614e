"""Write the text of each file from the manifest."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from agister.common.text import code_span, shorten
from agister.guards.manifest.model import (
    AGENTIC_WEB,
    CATALOGUE,
    LLMS,
    MANIFEST,
    SCHEMA,
    Command,
    Entry,
    Manifest,
    WorkflowEntry,
)
from agister.guards.manifest.stamps import stamped_json, stamped_text

_ABOUT = {
    MANIFEST: "The workflows, skills, commands and documents, as JSON.",
    CATALOGUE: "The catalogue of skills.",
    LLMS: "An index of the repository for language models.",
}
_CODE_OR_MARKUP = re.compile(r"(?<!`)`[^`]+`(?!`)|([\\`*\[\]<]|(?<!\w)_|_(?!\w))")


def manifest_schema() -> dict[str, Any]:
    schema: dict[str, Any] = json.loads(Path(__file__).with_name("schema.json").read_bytes())
    return schema


def render(manifest: Manifest, names: Sequence[str]) -> dict[str, str]:
    """Return the text of each named file. They link only to one another."""
    others = [Entry(id=n, name=n, description=_ABOUT[n], path=n) for n in _ABOUT if n in names]
    fields = {"$schema": f"./{SCHEMA}", **msgspec.to_builtins(manifest)}
    texts = {
        MANIFEST: stamped_json(fields, "digest"),
        SCHEMA: stamped_json(manifest_schema(), "$comment"),
        LLMS: _page(_llms(manifest, [other for other in others if other.path != LLMS])),
        CATALOGUE: _page(_catalogue(manifest)),
        AGENTIC_WEB: _page(_agentic_web(manifest, others)),
    }
    return {name: texts[name] for name in names}


def _page(blocks: Iterable[str]) -> str:
    return stamped_text("\n\n".join(blocks) + "\n")


def _plain(text: str) -> str:
    """Escape what Markdown would take for a link, a tag or emphasis. Code spans stay."""
    return _CODE_OR_MARKUP.sub(lambda found: f"\\{found[1]}" if found[1] else found[0], text)


def _links(entries: Iterable[Entry], base: str | None) -> str:
    lines = []
    for entry in entries:
        notes = [_plain(entry.description)] if entry.description else []
        if isinstance(entry, Command | WorkflowEntry):
            # On one line, a script of several would be another command.
            notes[:0] = [] if "\n" in entry.command else [code_span(entry.command)]
        link = f"- [{_plain(entry.name)}]({base or ''}{quote(entry.path)})"
        lines.append(f"{link}: {' - '.join(notes)}" if notes else link)
    return "\n".join(lines)


def _llms(manifest: Manifest, others: list[Entry]) -> Iterator[str]:
    yield f"# {_plain(manifest.name)}"
    if manifest.description:
        yield f"> {_plain(manifest.description)}"
    sections: dict[str, Sequence[Entry]] = {
        "Docs": manifest.docs,
        "Workflows": manifest.workflows,
        "Skills": manifest.skills,
        "Commands": manifest.commands,
        "Optional": others,  # llms.txt's name for what a reader may skip
    }
    for title, entries in sections.items():
        if entries:
            yield from (f"## {title}", _links(entries, manifest.url))


def _catalogue(manifest: Manifest) -> Iterator[str]:
    yield f"# Skills of {_plain(manifest.name)}"
    if manifest.skills:
        yield "Read a skill's file when its description fits the task."
    yield _links(manifest.skills, None) or "There are no skills yet."


def _agentic_web(manifest: Manifest, others: list[Entry]) -> Iterator[str]:
    """Write version 1 of the format. It has no `updated`, since that would need a clock."""
    about = manifest.description or f"What {manifest.name} offers to agents."
    lines = ["---", 'agenticweb: "1"', f"description: {_quoted(about, 400)}"]
    lines += ["organization:", f"  name: {_quoted(manifest.name, 200)}"]
    offered = [("data" if entry.path == MANIFEST else "docs", entry) for entry in others]
    offered += [("docs", entry) for entry in manifest.docs]
    offered += [("skill", entry) for entry in manifest.skills]
    if manifest.url:
        lines.append("capabilities:")
        slugs = _slugs(entry.id for _, entry in offered)
        for (kind, entry), slug in zip(offered, slugs, strict=True):
            lines += [f"  - kind: {kind}", f'    id: "{slug}"']
            lines.append(f"    description: {_quoted(entry.description or entry.name, 160)}")
            lines.append(f'    url: "{manifest.url}{quote(entry.path)}"')
    yield "\n".join([*lines, "---"])
    yield f"# {_plain(manifest.name)}"
    yield _links((entry for _, entry in offered), manifest.url)


def _quoted(text: str, limit: int) -> str:
    """Quote text for YAML, within a limit that a reader in JavaScript counts in UTF-16 units."""
    text = re.sub("[\\ufffe\\uffff]", "", text)  # YAML refuses these two
    while len(text.encode("utf-16-le")) > 2 * limit:
        text = shorten(text, min(limit, len(text) - 1))
    # A formatter would write \" in another way, and the file would then count as edited.
    pieces = (json.dumps(piece, ensure_ascii=False)[1:-1] for piece in text.split('"'))
    return '"' + "\\x22".join(pieces) + '"'


def _slugs(ids: Iterable[str]) -> list[str]:
    slugs: dict[str, None] = {}
    for each in ids:
        slug = stem = re.sub("[^a-z0-9]+", "-", each.lower())[:56].strip("-")
        number = 1
        while slug in slugs:
            number += 1
            slug = f"{stem}-{number}"
        slugs[slug] = None
    return list(slugs)
