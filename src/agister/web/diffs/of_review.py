"""The diff that a run reviewed, with the run's findings."""

from contextlib import suppress

from agister.common.errors import AgisterError
from agister.record.model import Input, Record, all_inputs, inputs_by_step
from agister.record.run_folder import RunFolder
from agister.reports.page.build import located_findings
from agister.reports.page.findings import review_of
from agister.web.diffs.findings import shown_finding
from agister.web.diffs.view import DiffView, Scrub, diff_view


def reviewed_diff(run: RunFolder, scrub: Scrub) -> tuple[Input, DiffView] | None:
    """Return nothing unless all of the findings are known to be about one and the same diff."""
    if not _diffs(all_inputs(run.record)):
        return None
    review = review_of(run)
    seen = [_seen_by(run.record, step) for step in review.steps] or [_seen_by(run.record, None)]
    diffs = {item.digest: item for items in seen for item in items}
    if not (review.lists_findings and all(seen) and len(diffs) == 1):
        return None
    [item] = diffs.values()
    findings = [
        shown_finding(
            scrub,
            each.file,
            each.line,
            title=each.title,
            severity=each.severity,
            ruling=each.ruling,
            reason=each.reason,
            action=each.action,
        )
        for each in located_findings(review, run)
    ]
    with suppress(AgisterError):  # its entry under Inputs says that it is damaged
        if text := run.input_text(item):
            return item, diff_view(text, "reviewed", scrub, findings)
    return None


def _diffs(inputs: list[Input]) -> list[Input]:
    return [item for item in inputs if item.source == "git.diff"]


def _seen_by(record: Record, step: str | None) -> list[Input]:
    """Return the step's own diffs, or its nearest workflow's if no file has changed since."""
    inputs, owner = inputs_by_step(record), step
    while owner and not _diffs(inputs.get(owner, [])):
        owner = owner.rpartition("/")[0] or None
    if step is None or owner != step:
        for call in record.calls:
            if call.step == step:
                break
            if call.result.files_changed and call.step.startswith(f"{owner}/" if owner else ""):
                return []
    return _diffs(inputs[owner])
