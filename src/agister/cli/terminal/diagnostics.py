"""Problems and warnings in the settings, as lines of text."""

from collections.abc import Iterator
from pathlib import Path

from agister.common.errors import AgisterError
from agister.common.text import listing
from agister.plan.check import Diagnostic
from agister.settings.problems import newer_version_line


def settings_error(message: str, unknown: int) -> AgisterError:
    """Make the error, with a hint at a newer version if `unknown` fields are among its causes."""
    return AgisterError(f"{message}\n{newer_version_line(unknown)}" if unknown else message)


def diagnostic_lines(severity: str, diagnostics: list[Diagnostic]) -> Iterator[str]:
    for diagnostic in diagnostics:
        yield from group_lines(severity, diagnostic)


def group_lines(severity: str, first: Diagnostic, *alike: Diagnostic) -> Iterator[str]:
    message = ": ".join(filter(None, (first.field, first.message)))
    yield f"{_place(first.file, first.line)}: {severity}: {message}"
    if alike:
        yield f"    also: {listing(map(_briefly, alike), 12)}"
    refuses = dict.fromkeys(ref for diagnostic in (first, *alike) for ref in diagnostic.refuses)
    if refuses:
        yield f"    refuses: {listing(refuses, 12)}"
    if first.fix:
        yield f"    fix: {first.fix}"


def _place(file: str, line: int | None) -> str:
    return f"{file}:{line}" if line else file


def _briefly(diagnostic: Diagnostic) -> str:
    place = _place(Path(diagnostic.file).name, diagnostic.line)
    return f"{place} (node {diagnostic.node})" if diagnostic.node else place


def grouped_warnings(warnings: list[Diagnostic]) -> list[list[Diagnostic]]:
    """Group the warnings that say the same about the same field, at any node."""
    groups: dict[tuple[str | None, ...], list[Diagnostic]] = {}
    for diagnostic in warnings:
        field = diagnostic.field.rpartition(".")[2] if diagnostic.field else diagnostic.file
        cause = diagnostic.cause or diagnostic.message
        groups.setdefault((field, cause, diagnostic.fix), []).append(diagnostic)
    return list(groups.values())
