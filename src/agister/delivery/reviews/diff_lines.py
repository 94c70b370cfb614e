"""Find the lines of a diff, as a forge takes an inline comment on no other."""

from typing import NamedTuple

from agister.reports.patches import parse_patch


class ShownLine(NamedTuple):
    old_file: str | None  # if the file was renamed
    old_line: int | None  # if the line is unchanged


def shown_lines(diff: str) -> dict[tuple[str, int], ShownLine]:
    """Map each file and line of the new side of a git diff to its place on the old side."""
    return {
        (file.path, line.new): ShownLine(file.old_path, line.old)
        for file in parse_patch(diff).files
        for line in file.lines()
        if line.new is not None
    }
