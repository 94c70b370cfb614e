"""A page as GitHub Actions annotations.

Every line is a workflow command. The runner looks for `##[command]` anywhere in a line that is not
one, so a plain line could not safely hold a model's words.
"""

from agister.common.text import printable
from agister.record.model import LIVE
from agister.reports.page import wording
from agister.reports.page.build import Page
from agister.reports.page.findings import Finding

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})  # `printable` has spelt out any \r
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def as_annotations(page: Page) -> str:
    lines = [_result(page), *map(_finding, wording.standing(page))]
    # GitHub shows only the first few of each kind, so the findings come before these.
    lines += [_command("warning", text, title=page.workflow) for text in page.warnings]
    return "\n".join(lines)


def _result(page: Page) -> str:
    lines = (
        f"Run {page.run_id} {page.status} ({wording.spend(page)})",
        wording.failure_of(page),
        page.verdict and f"Verdict: {page.verdict}",
        page.summary,
        *(f"Result of {part.name}: {wording.outcome_of(part)}" for part in page.parts),
        wording.tally(page),
        *page.notes,
        wording.changed_title(page) if page.files_changed else None,
    )
    kind = "error" if page.error else "warning" if page.status in LIVE else "notice"
    return _command(kind, "\n".join(filter(None, lines)), title=page.workflow)


def _finding(finding: Finding) -> str:
    file = wording.repository_path(finding)
    return _command(
        _COMMANDS[wording.level_of(finding)],
        wording.message_of(finding),
        file=file,
        line=str(finding.line) if file and finding.line else None,
        title=wording.marks_of(finding) or "finding",
    )


def _command(kind: str, message: str, **properties: str | None) -> str:
    given = (f"{k}={printable(v).translate(_IN_PROPERTY)}" for k, v in properties.items() if v)
    return f"::{kind} {','.join(given)}::{printable(message).translate(_IN_MESSAGE)}"
