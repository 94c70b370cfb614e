"""The phrases and rankings that the formats of a page share."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

from agister.common.durations import show_duration
from agister.common.jsonvalues import as_text
from agister.common.text import count, printable
from agister.record.costs import show_cost
from agister.record.model import LIVE
from agister.reports.page.build import Page
from agister.reports.page.findings import Finding, Part

Level = Literal["error", "warning", "note"]
_SERIOUS = ("major", "blocker", "blocking", "critical", "high", "error")
_SLIGHT = ("nit", "info", "note", "low")
_NOTHING = "(none)"


def level_of(finding: Finding) -> Level:
    severity = (finding.severity or "").lower()
    if severity in _SERIOUS:
        return "error"
    return "note" if severity in _SLIGHT or finding.ruling == "defer" else "warning"


def standing(page: Page) -> list[Finding]:
    """Return the findings that no judge rejected, the most serious first."""
    kept = (finding for finding in page.findings or () if finding.stands)
    return sorted(kept, key=lambda finding: ("error", "warning", "note").index(level_of(finding)))


def rejected(page: Page) -> list[Finding]:
    return [finding for finding in page.findings or () if not finding.stands]


def repository_path(finding: Finding) -> str | None:
    """Return the finding's file, unless it lies outside the repository."""
    file = finding.file
    return file if file and file.partition("/")[0] not in ("", ".", "..") else None


def place_of(finding: Finding) -> str:
    if finding.file and finding.line:
        return f"{finding.file}:{finding.line}"
    return finding.file or (f"line {finding.line}" if finding.line else "")


def marks_of(finding: Finding) -> str:
    return ", ".join(filter(None, (finding.severity, finding.ruling)))


def details_of(finding: Finding) -> str:
    lines = (
        finding.reason,
        finding.action and f"To do: {finding.action}",
        finding.other and "\n".join(outline(finding.other)),
        finding.part and f"From: {finding.part}",
    )
    return "\n".join(line for line in lines if isinstance(line, str) and line)


def message_of(finding: Finding) -> str:
    """Word a finding for a format that has a field for its place, if that is in the repository."""
    place = None if repository_path(finding) else place_of(finding)
    return "\n".join(filter(None, (finding.title, place, details_of(finding))))


def tally(page: Page) -> str | None:
    """Count the findings. It holds no word of the run's, so it needs no quoting."""
    if page.findings is None:
        return None
    kept, dropped = standing(page), len(rejected(page))
    levels = Counter(map(level_of, kept))
    words = count(len(kept), "finding") if kept else "No findings"
    words += f", {levels['error']:,} serious" if levels["error"] else ""
    return words + (f"; {dropped:,} rejected by the judge" if dropped else "")


def outcome_of(part: Part) -> str:
    if part.status != "completed":
        return f"{part.status}, so it gave no result"
    return part.verdict or "no verdict"


def spend(page: Page) -> str:
    took = [show_duration(page.seconds)] if page.seconds else []
    return ", ".join([*took, show_cost(page.cost)]) + (" so far" if page.status in LIVE else "")


def failure_of(page: Page) -> str | None:
    if page.error is None:
        return None
    where = f" in {page.error.step}" if page.error.step else ""
    return f"{page.status}{where} ({page.error.error_class}): {page.error.message}"


def output_title(page: Page) -> str:
    return "Output" if page.has_result else "What the last step left, which is not a result"


def changed_title(page: Page) -> str:
    where = " in its fork, and not in the worktree" if page.worktree else ""
    return f"{count(len(page.files_changed), 'file')} changed{where}"


def outline(value: Any) -> Iterator[str]:
    """Lay JSON out for reading: a field a line, and texts as they are."""
    if isinstance(value, dict) and value:
        for name, inner in _worth_reading(value).items():
            first, *rest = outline(inner)
            if rest or (inner and isinstance(inner, dict | list)):
                yield from (f"{name}:", *(f"  {line}" for line in (first, *rest)))
            else:
                yield f"{name}: {first}"
    elif isinstance(value, list) and value:
        for inner in value:
            first, *rest = outline(inner)
            yield from (f"- {first}", *(f"  {line}" for line in rest))
    elif value in (None, "", [], {}):
        yield _NOTHING
    else:
        yield from as_text(value).rstrip("\n").split("\n")


def _worth_reading(value: dict[str, Any]) -> dict[str, Any]:
    """Leave out the fields of a command's or a council's output that repeat its text."""
    if value.keys() >= {"exit_code", "stdout", "lines"}:
        streams = {name: value[name] for name in ("stdout", "stderr") if value.get(name)}
        return {"exit_code": value["exit_code"], **streams}
    if value.keys() >= {"text", "signed", "claims"}:
        return {name: inner for name, inner in value.items() if name != "claims"}
    return value


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """Break text at spaces. Each line is indented, so that none passes for one of the page's."""
    lines = []
    for line in printable(text).strip("\n").split("\n"):
        own = indent + " " * (len(line) - len(line.lstrip(" ")))
        wrapper = textwrap.TextWrapper(
            width, indent, own, break_long_words=False, break_on_hyphens=False
        )
        lines += wrapper.wrap(line) or [""]
    return lines
