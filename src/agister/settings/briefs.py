"""Check the structure of a brief against a form. Its meaning is never judged."""

import os
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from agister.common.text import tidy
from agister.settings.formats.brief import Brief, Part

_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]|$)")
_FENCE = re.compile(r" {0,3}(`{3,}+(?!.*`)|~{3,})")


class Section(NamedTuple):
    heading: str
    line: int
    body: str


def heading_level(line: str) -> int | None:
    return len(match[1]) if (match := _HEADING.match(line)) else None


def sections(text: str) -> list[Section]:
    """Split a brief at its headings. A section ends at the next of its level or above."""
    lines = text.removeprefix("\ufeff").split("\n")  # --text "$(cat file)" keeps a BOM
    ends: dict[int, int] = {}  # by the line of each heading
    unclosed: list[tuple[int, int]] = []
    fence = ""
    for number, line in enumerate(lines):
        mark = _FENCE.match(line)
        if fence:
            if mark and mark[1].startswith(fence) and not line[mark.end() :].strip():
                fence = ""
        elif mark:
            fence = mark[1]
        elif level := heading_level(line):
            while unclosed and unclosed[-1][1] >= level:
                ends[unclosed.pop()[0]] = number
            ends[number] = len(lines)
            unclosed.append((number, level))
    return [
        Section(lines[at].strip(), at + 1, "\n".join(lines[at + 1 : end]).strip())
        for at, end in ends.items()
    ]


def _same(one: str, other: str) -> bool:
    # An accent is one character on most systems, and two in text from macOS.
    return unicodedata.normalize("NFC", one.strip()) == unicodedata.normalize("NFC", other.strip())


def faults(text: str, form: Brief, directory: Path) -> list[str]:
    present = sections(text)
    return [fault for part in form.parts if (fault := _fault(part, text, present, directory))]


def referenced_files(text: str, form: Brief) -> list[str]:
    headings = [part.heading for part in form.parts if part.reference]
    referring = (s for s in sections(text) if any(_same(s.heading, h) for h in headings))
    return [path for section in referring if (path := _first_path(section.body))]


def _first_path(body: str) -> str | None:
    return match[1] if (match := re.search(r"(?<!`)`([^`\n]+)`(?!`)", body)) else None


def _fault(part: Part, text: str, present: list[Section], directory: Path) -> str | None:
    own = [section for section in present if _same(section.heading, part.heading)]
    if not own:
        return _missing(part, text, present)
    if part.required and len(own) > 1:
        return f"{part.heading!r} is given twice (lines {own[0].line} and {own[1].line})"
    return next(filter(None, (_body_fault(part, s.body, directory) for s in own)), None)


def _body_fault(part: Part, body: str, directory: Path) -> str | None:
    name = repr(part.heading)
    if not body:
        return f"{name} is empty" if part.required else None
    if part.reads is not None and not _same(tidy(body), part.reads):
        return f"{name} must read {part.reads!r} and nothing else"
    if part.reference:
        if not (path := _first_path(body)):
            return f"{name} names no file in back quotes"
        if not os.path.exists(directory / path):  # noqa: PTH110 (Path raises for a long name)
            return f"{name} names `{path}`, which does not exist in {directory}"
    return None


def _missing(part: Part, text: str, present: list[Section]) -> str | None:
    name = repr(part.heading)
    for section in present:
        if _same(section.heading.casefold(), part.heading.casefold()):
            near = f"line {section.line} has {section.heading!r}"
            return f"{near}, which differs from {name} only in letter case"
    if not part.required:
        return None
    for number, line in enumerate(text.split("\n"), 1):
        if "#" in line and _words(line) == _words(part.heading):
            if _same(line, part.heading):
                return f"{name} is missing (line {number} has it, but as fenced or indented code)"
            near = f"line {number} has {line.strip()!r}"
            return f"{name} is missing ({near}, which differs in level, spacing or punctuation)"
    return f"{name} is missing"


def _words(heading: str) -> list[str]:
    return re.findall(r"\w+", heading.casefold())


def template(form: Brief) -> str:
    def blank(part: Part) -> str:
        hint = "`<path of a file>`" if part.reference else "<fill in>"
        return part.reads or (hint if part.required else "<fill in, or remove this part>")

    return form.template or "\n".join(f"{part.heading}\n\n{blank(part)}\n" for part in form.parts)
