"""A page as a SARIF 2.1.0 log."""

import re
from typing import Any
from urllib.parse import quote

import msgspec

from agister.common.text import printable
from agister.common.version import VERSION
from agister.reports.page import wording
from agister.reports.page.build import Page
from agister.reports.page.findings import Finding

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_RULE = {"id": "finding", "shortDescription": {"text": "A finding of a review"}}
Json = dict[str, Any]


def as_sarif(page: Page) -> str:
    problems = [("error", wording.failure_of(page))]
    problems += [("error", f"{step} gave no answer") for step in page.unanswered]
    problems += [("warning", text) for text in page.warnings]
    problems += [("note", text) for text in page.notes]
    notifications = [{"level": level, "message": _message(t)} for level, t in problems if t]
    has_parts = all(part.status in ("completed", "skipped") for part in page.parts)
    is_whole = page.has_result and has_parts and not page.unanswered
    facts = ("run_id", "workflow", "status", "verdict")
    run: Json = {
        "tool": {"driver": {"name": "Agister", "version": VERSION, "rules": [_RULE]}},
        "invocations": [
            {"executionSuccessful": is_whole, "toolExecutionNotifications": notifications}
        ],
        "properties": {name: printable(v) for name in facts if (v := getattr(page, name))},
    }
    if page.findings is not None:  # an empty list would say that a review found nothing
        run["results"] = [_result(finding) for finding in wording.standing(page)]
    log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    return msgspec.json.format(msgspec.json.encode(log), indent=2).decode()


def _result(finding: Finding) -> Json:
    file = wording.repository_path(finding)
    # GitHub refuses a whole log for one result with no location, so that gets the root.
    place: Json = {"artifactLocation": {"uri": quote(file or "."), "uriBaseId": "%SRCROOT%"}}
    if file and finding.line:
        place["region"] = {"startLine": finding.line}
    marks = {"severity": finding.severity, "ruling": finding.ruling}
    return {
        "ruleId": _RULE["id"],
        "level": wording.level_of(finding),
        "message": _message(wording.message_of(finding)),
        "locations": [{"physicalLocation": place}],
        "properties": {name: printable(mark) for name, mark in marks.items() if mark},
    }


def _message(text: str) -> Json:
    """Escape what SARIF reads in plain text: `{0}` is a placeholder, and `[a](b)` a link."""
    text = printable(text).replace("{", "{{").replace("}", "}}")
    return {"text": re.sub(r"[][\\]", r"\\\g<0>", text) if "](" in text else text}
