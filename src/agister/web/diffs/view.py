"""Lay a diff out by file: redacted, coloured, with its findings, and cut to what a page holds."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from agister.common.files import digest, hex_of
from agister.common.secrets.redactor import Redactor, assigned_secrets
from agister.common.text import shorten
from agister.reports.patches import FilePatch, Line, parse_patch
from agister.reports.redacted_lines import redacted_lines
from agister.web.diffs.colours import colours_of
from agister.web.diffs.markup import code_html
from agister.worktree.generated_files import has_generated_name

MAX_PATCH = 200_000  # characters, where each line counts `_LINE_COST` more
_LINE_COST, _MAX_LINE, _MAX_GENERATED = 20, 2000, 10_000
_MAX_FILES, _MAX_FINDINGS, _MAX_OPEN_LINES = 500, 200, 500
_MARGIN = 8192  # redacted with the rest and then dropped, so that no cut halves a secret
_KINDS = {"+": "add", "-": "del", " ": "same", "@": "hunk", "\\": "meta"}
_TYPES = {"120000": "symbolic link", "160000": "submodule"}

Scrub = Callable[[str], str]
Finding = dict[str, Any]  # as findings.html takes it, with `file` and `line`


class Row(NamedTuple):
    html: Markup
    findings: list[Finding]


class FileView(NamedTuple):
    id: str  # stays while the file is in this diff, and so does its fold
    version: str  # changes with what is shown, so a refresh can leave the rest alone
    path_json: Markup
    title: Markup
    facts: list[str]
    added: int
    removed: int
    rows: list[Row]
    left_out: int  # lines
    has_cut_line: bool
    unplaced: list[Finding]  # about the file, but at none of its rows
    findings: int
    is_open: bool


class DiffView(NamedTuple):
    note: str = ""
    files: Sequence[FileView] = ()
    more_files: int = 0
    outside: Sequence[Finding] = ()  # findings about none of the files
    more_findings: int = 0
    problem: str | None = None

    @property
    def is_cut(self) -> bool:
        return bool(self.more_files or any(f.left_out or f.has_cut_line for f in self.files))


def diff_view(
    text: str,
    key: str,
    scrub: Scrub = str,
    findings: Sequence[Finding] = (),
    limit: int = MAX_PATCH,
    name: str = "",
) -> DiffView:
    """`key` tells it from the page's other diffs. `name` gives a nameless diff its language."""
    patch = parse_patch(text)
    files = patch.files[: min(_MAX_FILES, limit // 200)]
    shown = _shown_lines(files, scrub, limit)
    named = [(file.path or name, lines) for file, lines in zip(files, shown, strict=True)]
    left = list(findings[:_MAX_FINDINGS])
    views = []
    # Backwards, as a file that changes its type is first deleted and then added.
    for file, (_, lines), colours in [*zip(files, named, colours_of(named), strict=True)][::-1]:
        own = [finding for finding in left if finding["file"] == file.path]
        left = [finding for finding in left if finding["file"] != file.path]
        views.append(_file_view(file, lines, colours, own, key, scrub))
    note = shorten(scrub(patch.note[: 2 * _MARGIN]), _MARGIN)
    more_findings = len(findings[_MAX_FINDINGS:])
    return DiffView(note, views[::-1], len(patch.files) - len(files), left, more_findings)


def _shown_lines(files: list[FilePatch], scrub: Scrub, limit: int) -> list[list[Line]]:
    """Share the room out, smallest file first, so that no file takes another's."""
    read: list[list[Line]] = [[] for _ in files]
    counts = [0] * len(files)
    for done, index in enumerate(sorted(range(len(files)), key=lambda n: len(files[n].hunks))):
        share = limit // (len(files) - done)
        if has_generated_name(files[index].path):
            share = min(share, _MAX_GENERATED)
        used = 0
        for line in files[index].lines():
            cost = min(len(line.text), _MAX_LINE) + _LINE_COST
            read[index].append(line._replace(text=line.text[: _MAX_LINE + _MARGIN]))
            if (used := used + cost) <= share:
                counts[index] += 1
                limit -= cost
            elif used > share + min(share, _MARGIN):
                break
    # What one file assigns to a secret's name is a secret in the others too.
    secrets = assigned_secrets("\n".join(line.sign + line.text for own in read for line in own))
    known = Redactor({}, secrets).redact_known
    return [
        [
            line._replace(text=shorten(line.text, _MAX_LINE))
            for line in redacted_lines(lines, lambda text: known(scrub(text)))[:count]
        ]
        for lines, count in zip(read, counts, strict=True)
    ]


def _file_view(
    file: FilePatch,
    lines: list[Line],
    colours: list[str],
    findings: list[Finding],
    key: str,
    scrub: Scrub,
) -> FileView:
    code = [line for line in lines if line.sign in "+- "]
    is_crlf = bool(code) and all(line.text.endswith("\r") for line in code)
    at: dict[int | None, list[Finding]] = {}
    numbers = {line.new for line in code}
    for finding in findings:
        at.setdefault(finding["line"] if finding["line"] in numbers else None, []).append(finding)
    rows = [
        Row(_row(line, letters, is_crlf), at.get(line.new, []) if line.new else [])
        for line, letters in zip(lines, colours, strict=True)
    ]
    path, total = scrub(file.path), file.hunks.count("\n")
    title = code_html(path)
    if file.old_path:
        title = code_html(scrub(file.old_path)) + " → " + title
    is_bulky = has_generated_name(file.path) or total > _MAX_OPEN_LINES
    return FileView(
        id=_id(key, path, file.change),
        version=_id(key, path, rows),
        path_json=Markup.escape(json.dumps(path)),
        title=title,
        facts=_facts(file, is_crlf),
        added=file.added,
        removed=file.removed,
        rows=rows,
        left_out=max(0, total - len(lines)),
        has_cut_line=any(len(line.text) == _MAX_LINE and line.text[-1] == "…" for line in lines),
        unplaced=at.get(None, []),
        findings=len(findings),
        is_open=bool(findings) or not is_bulky,
    )


def _row(line: Line, colours: str, is_crlf: bool) -> Markup:
    sign = line.sign if line.sign in "+- " else ""
    html = code_html(line.text.removesuffix("\r") if is_crlf else line.text, colours)
    old = f' data-old="{line.old}"' if line.old else ""
    new = f' data-new="{line.new}"' if line.new else ""
    code = f'<span class="{_KINDS[line.sign]}">{sign}{html}</span>'
    return Markup(f'<div class="line"{old}{new}>{code}</div>')


def _facts(file: FilePatch, is_crlf: bool) -> list[str]:
    old, new = file.old_mode, file.new_mode
    facts = (
        file.change != "modified" and file.change,
        _TYPES.get(new or old or ""),
        file.change == "added" and new == "100755" and "executable",
        old and new and old != new and f"mode {old} → {new}",
        file.is_binary and "binary",
        file.change in ("added", "deleted") and not (file.hunks or file.is_binary) and "empty",
        has_generated_name(file.path) and "generated",
        is_crlf and "CRLF",
    )
    return [fact for fact in facts if isinstance(fact, str) and fact]


def _id(*parts: object) -> str:
    return hex_of(digest(ascii(parts)))[:16]
