"""Check the files' sizes against the repository's limits, and against what Codex reads."""

import posixpath
import tomllib
from collections.abc import Iterator

from agister.common.errors import BadValue
from agister.guards.instructions import rules
from agister.guards.instructions.finding import folders_above, rank_of
from agister.guards.instructions.reading import File
from agister.guards.report import Issue
from agister.guards.tree import Tree

ADVISED_LINES = 200  # by Claude Code's manual
CODEX_BYTES = 32 * 1024
_CODEX_NAMES = ("AGENTS.override.md", "AGENTS.md")  # it takes the first of these in each folder
_SHORTEN = "move details to other files, and name those here"


def size_issues(file: File, max_lines: int | None, max_bytes: int | None) -> Iterator[Issue]:
    lines = len(file.lines)
    if max_lines and lines > max_lines:
        fix = f"cut it from {lines:,} lines to {max_lines:,}: {_SHORTEN}"
        yield rules.TOO_LONG.at(file.path, max_lines + 1, "has more lines than max_lines", fix)
    # A checkout with CRLF gets the same answer as one without.
    data = file.text.encode()
    if max_bytes and len(data) > max_bytes:
        fix = f"cut it from {len(data):,} bytes to {max_bytes:,}: {_SHORTEN}"
        line = data.count(b"\n", 0, max_bytes) + 1
        yield rules.TOO_LONG.at(file.path, line, "has more bytes than max_bytes", fix)
    if not (max_lines or max_bytes) and lines > ADVISED_LINES and rank_of(file.path) is not None:
        fix = f"cut it from {lines:,} lines to {ADVISED_LINES}, or set instructions.max_lines"
        yield rules.LONG_FILE.at(file.path, ADVISED_LINES + 1, "is longer than is advised", fix)


def cut_off_issues(tree: Tree, files: dict[str, File]) -> Iterator[Issue]:
    """Codex joins the files from the root down to its folder, and cuts the whole at a limit."""
    read: dict[str, File] = {}
    for name in _CODEX_NAMES:
        for path, file in files.items():
            if posixpath.basename(path) == name:
                read.setdefault(posixpath.dirname(path), file)
    limit = _codex_limit(tree)
    for folder, file in read.items():
        above = [read[other] for other in folders_above(folder)[1:] if other in read]
        left = limit - sum(len(other.data) for other in above)
        if 0 <= left < len(file.data):
            where = "it or the files above it" if above else "it"
            fix = (
                f"cut {len(file.data) - left:,} bytes from {where}, "
                "or raise project_doc_max_bytes in .codex/config.toml"
            )
            line = file.data.count(b"\n", 0, left) + 1
            yield rules.CUT_OFF.at(file.path, line, "Codex stops reading here", fix)


def _codex_limit(tree: Tree) -> int:
    try:
        limit = tomllib.loads(tree.text(".codex/config.toml")).get("project_doc_max_bytes")
    except (BadValue, tomllib.TOMLDecodeError):
        return CODEX_BYTES
    return limit if isinstance(limit, int) else CODEX_BYTES
