"""Two runs side by side."""

import re
from collections.abc import Callable

from litestar.params import FromQuery

from agister.common.jsonvalues import as_text
from agister.common.secrets.json_redactor import Scrubber
from agister.common.text import shorten
from agister.record.index.entries import entry_of
from agister.record.index.query import find_runs
from agister.record.log.codec import DamagedRun
from agister.record.model import LIVE
from agister.record.redact import scrubber_of
from agister.record.run_folder import DamagedFile, RunFolder
from agister.record.store import NoSuchRun
from agister.reports.diff.runs import RunDiff, StepDiff, diff_runs
from agister.web.diffs.view import diff_view
from agister.web.errors import START_OPTIONS, status_of, worded
from agister.web.pages.jinja import Html, page, page_route
from agister.web.runview.logs import without_repeats
from agister.web.site import TheSite

_MAX_OFFERED, _MAX_STEPS, _MAX_OUTPUT = 100, 300, 3000


@page_route("/compare")
def compare_page(site: TheSite, a: FromQuery[str] = "", b: FromQuery[str] = "") -> Html:
    runs: dict[str, RunFolder] = {}
    status, problem = 200, None
    for side, name in (("a", a), ("b", b)):
        try:
            if name:
                runs[side] = site.run(name)
        except (NoSuchRun, DamagedRun) as error:
            status = status_of(error)
            problem = f"{side.upper()}: {worded(error)}"
    scrubber = scrubber_of(*(run.record.request for run in runs.values()))
    recent = find_runs(site.store, limit=_MAX_OFFERED).entries
    diff = diff_runs(runs["a"], runs["b"], START_OPTIONS) if len(runs) == 2 else None
    chosen = {side: entry_of(run.record, run.folder.name) for side, run in runs.items()}
    offered = {run.run_id: run for run in (*recent, *chosen.values()) if not run.problem}
    return page(
        "compare.html",
        status=status,
        scrubber=scrubber,
        problem=problem,
        chosen=chosen,
        offered=list(offered.values()),
        diff=diff,
        diff_view=diff_view,
        steps=_shown_steps(diff) if diff else [],
        outputs={side: _outputs(run, scrubber) for side, run in runs.items()},
        is_live=any(run.status in LIVE for run in chosen.values()),
        brief=_brief,
    )


def _shown_steps(diff: RunDiff) -> list[StepDiff]:
    """Return the steps in order. If there are too many, leave out the equal ones first."""
    first = sorted(diff.steps, key=lambda step: step.state == "same")[:_MAX_STEPS]
    names = {step.step for step in first}
    return [step for step in diff.steps if step.step in names]


def _outputs(run: RunFolder, scrubber: Scrubber) -> Callable[[str], str | None]:
    """Return a reader of steps' outputs, so that only those that are shown are read."""
    calls = {call.step: call for call in run.record.calls}

    def output_of(step: str) -> str | None:
        try:
            output = run.output(calls[step]) if step in calls else None
        except (DamagedFile, ValueError):
            return "(its file is missing or changed)"
        if output is None:
            return None
        return shorten(as_text(scrubber.value(without_repeats(output)), indent=2), _MAX_OUTPUT)

    return output_of


def _brief(value: str | None) -> str:
    if value is None:
        return "(none)"
    digest = re.fullmatch(r"sha256:([0-9a-f]{64})", value)
    return digest[1][:12] if digest else value or '""'
