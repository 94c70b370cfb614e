"""Check that the files which different CLIs read for one folder say the same."""

import posixpath
import re
from collections.abc import Iterator
from itertools import combinations, groupby

from agister.common.errors import BadValue
from agister.common.files import decode_text
from agister.guards.instructions import rules
from agister.guards.instructions.conflicts import conflicts
from agister.guards.instructions.finding import IMPORTERS, rank_of, scope_of
from agister.guards.instructions.history import History
from agister.guards.instructions.markdown import outline_of
from agister.guards.instructions.reading import File, reached_from
from agister.guards.report import Issue

_ONE_CLI = re.compile(
    r"(?i)\b(?:claude|codex|gemini|copilot|qwen|windsurf|cline)\b|(?-i:\bCursor\b)"
)
_FILE_NAME = re.compile(r"(?i)\b(?:agents?|claude|gemini|qwen|copilot-instructions)\.md\b")
_COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")


def agreement_issues(files: dict[str, File], history: History) -> Iterator[Issue]:
    ranked = sorted(
        (scope_of(path), rank, path) for path in files if (rank := rank_of(path)) is not None
    )
    for _, group in groupby(ranked, lambda entry: entry[0]):
        distinct: dict[str, File] = {}
        for _, _, path in group:
            distinct.setdefault(files[path].real, files[path])
        reported: set[str] = set()
        for source, other in combinations(distinct.values(), 2):
            if other.path in reported or source.path in reported:
                continue
            issues = _compare(source, other, files, history)
            if source is not next(iter(distinct.values())):  # others need only not contradict
                issues = [issue for issue in issues if issue.severity == "error"]
            reported.update(issue.file for issue in issues)
            yield from issues


def copy_issue(source: File, copy: File, files: dict[str, File]) -> Issue | None:
    """Check a file that guards.yaml declares to be the same as another."""
    if any(file.real == source.real for file in reached_from(copy, files)):
        return None
    if list(_shared_lines(source.text)) == list(_shared_lines(copy.text)):
        return None
    return _stale(source, copy, f"is not the same as {source.path}")


def _compare(source: File, other: File, files: dict[str, File], history: History) -> list[Issue]:
    first, second = _shared_lines(source.text), _shared_lines(other.text)
    if first.keys() == second.keys():
        return []
    reached = [{file.real for file in reached_from(one, files)} for one in (source, other)]
    is_imported = source.real in other.imports or other.real in source.imports
    is_copy = not is_imported and _is_mostly_shared(first, second)
    if is_copy:
        for newer, older, lines in ((source, other, second), (other, source, first)):
            if _was_once(newer, lines, history):
                return [_stale(newer, older, f"is a copy of an earlier {newer.path}")]
    if found := list(conflicts(source, other)):
        return found
    if reached[0] & reached[1] and not (is_copy and len(first.keys() & second.keys()) > 3):
        return []
    line = next((number for text, number in second.items() if text not in first), 0)
    message = f"is kept apart from {source.path}, and says something else"
    fix = f"move what all agents need to {source.path}, and {_refer(source, other)}"
    return [rules.MAY_DISAGREE.at(other.path, line, message, fix)]


def _is_mostly_shared(first: dict[str, int], second: dict[str, int]) -> bool:
    """Tell a copy from a file that took over the text, and left the first for other things."""
    return 2 * len(first.keys() & second.keys()) >= min(len(first), len(second)) > 0


def _was_once(file: File, lines: dict[str, int], history: History) -> bool:
    for data in history.versions(file.real):
        try:
            if _shared_lines(decode_text(data)).keys() == lines.keys():
                return True
        except BadValue:
            continue
    return False


def _stale(source: File, copy: File, message: str) -> Issue:
    known = _shared_lines(source.text)
    line = next((at for text, at in _shared_lines(copy.text).items() if text not in known), 0)
    fix = f"make the same change in both, or drop the copied text and {_refer(source, copy)}"
    return rules.STALE_COPY.at(copy.path, line, message, fix)


def _refer(source: File, other: File) -> str:
    if other.path.endswith(IMPORTERS):
        name = posixpath.relpath(f"/{source.path}", f"/{posixpath.dirname(other.path)}")
        return f"put the line `@{name}` in {other.path}"
    return f"put the line `Read {source.path} first.` in {other.path}"


def _shared_lines(text: str) -> dict[str, int]:
    """Number the lines that are meant for every agent: not a title, or what is said to one CLI."""
    headings = outline_of(text).headings
    levels = {heading.line: heading.level for heading in headings}
    text = _COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    lines: dict[str, int] = {}
    skipped_level = 0
    for number, line in enumerate(text.split("\n"), 1):
        words = " ".join(_FILE_NAME.sub("this file", line).split())
        if level := levels.get(number):
            if level == 1 and number == headings[0].line:
                continue
            if not 0 < skipped_level < level:
                skipped_level = level if _ONE_CLI.search(words) else 0
        if words and not skipped_level and not _ONE_CLI.search(words):
            lines.setdefault(words, number)
    return lines
