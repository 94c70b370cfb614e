"""A commit's check runs, commit statuses and workflow runs on GitHub, as one list of checks."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from agister.delivery.forge.github_api import download, get, pages
from agister.delivery.forge.interface import ForgeError, NotOnForge, RateLimited
from agister.delivery.forge.model import Check, ForgeProject

State = Literal["pending", "passed", "failed", "ignored"]

_STATES: dict[str | None, State] = {
    "success": "passed",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
    "pending": "pending",
    "action_required": "pending",  # it waits for a person, and no commit would mend it
    None: "pending",
}
_WORST_LAST: list[State] = ["ignored", "passed", "pending", "failed"]
_LOG_LIMIT = 512 * 1024 * 1024  # bytes fetched
_AFTER_ERROR = 1024 * 1024  # bytes at a log's end that are searched for its last error
_TIME_STAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


class _Suite(Struct):
    id: int


class _App(Struct):
    slug: str = ""


class _Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _CheckRun(Struct):
    id: int
    name: str
    conclusion: str | None
    html_url: str | None
    output: _Output
    check_suite: _Suite | None
    app: _App | None


class _CheckRuns(Struct):
    check_runs: list[_CheckRun]


class _Status(Struct):
    id: int
    context: str
    state: str
    description: str | None
    target_url: str | None


class _Statuses(Struct):
    statuses: list[_Status]


class _WorkflowRun(Struct):
    id: int
    path: str
    event: str
    conclusion: str | None
    html_url: str
    check_suite_id: int | None = None

    @property
    def name(self) -> str:
        """Its file's name. The name that GitHub shows can differ from one commit to the next."""
        return self.path.partition("@")[0].rpartition("/")[2]


class _WorkflowRuns(Struct):
    workflow_runs: list[_WorkflowRun]


def read_checks(project: ForgeProject, commit: str) -> list[Check]:
    """List the checks. A job that ran for two events counts by its worse run."""
    what = f"read the checks of {commit[:12]}"
    checks = [*_jobs(project, commit, what), *_statuses(project, commit, what)]
    by_name = {
        check.name: check for check in sorted(checks, key=lambda c: _WORST_LAST.index(c.state))
    }
    return [by_name[name] for name in sorted(by_name)]


def read_log_end(project: ForgeProject, check: Check, limit: int) -> str:
    kind, _, number = check.id.partition(":")
    what = f"read the log of {check.name!r}"
    try:
        if kind == "job":
            path = f"repos/{project.path}/actions/jobs/{number}/logs"
            end = download(project, path, what, _LOG_LIMIT, tail=4 * limit + _AFTER_ERROR)
            log = _to_last_error(_TIME_STAMP.sub("", end.decode(errors="replace")))
        elif kind == "check":
            path = f"repos/{project.path}/check-runs/{number}"
            log = get(project, path, _CheckRun, what).output.text or ""
        else:
            log = ""
    except NotOnForge:  # logs expire
        return ""
    return log[max(len(log) - limit, 0) :]


def _to_last_error(log: str) -> str:
    """Drop the clean-up steps, which can push the failure out of the part that is kept."""
    error = log.rfind("\n##[error]")
    clean_up = log.find("\nPost job cleanup.", error) if error >= 0 else -1
    return log[: clean_up + 1] if clean_up >= 0 else log


def _jobs(project: ForgeProject, commit: str, what: str) -> Iterator[Check]:
    workflows = _workflow_runs(project, commit, what)
    of_suite = {run.check_suite_id: run for run in workflows}
    newest = {(run.path, run.event): run for run in sorted(workflows, key=lambda run: run.id)}
    without_jobs = {run.id: run for run in newest.values()}
    path = f"repos/{project.path}/commits/{commit}/check-runs?filter=latest"
    jobs = [job for page in pages(project, path, _CheckRuns, what) for job in page.check_runs]
    latest: dict[tuple[str, str, str], Check] = {}
    for job in sorted(jobs, key=lambda job: job.id):
        run = of_suite.get(job.check_suite.id) if job.check_suite else None
        if run and run is not newest[run.path, run.event]:
            continue
        if run:
            without_jobs.pop(run.id, None)
        app = job.app.slug if job.app else ""
        name = f"{run.name} / {job.name}" if run else job.name
        latest[app, run.event if run else "", name] = Check(
            id=f"{'job' if app == 'github-actions' else 'check'}:{job.id}",
            name=name,
            state=_STATES.get(job.conclusion, "ignored"),
            url=job.html_url or "",
            summary="\n".join(filter(None, (job.output.title, job.output.summary))),
        )
    yield from latest.values()
    # A run has no jobs while it is queued or waits for approval, or if its file is not valid.
    for run in without_jobs.values():
        state = _STATES.get(run.conclusion, "ignored")
        summary = f"{run.path} failed before any job began" if state == "failed" else ""
        yield Check(
            id=f"workflow:{run.id}", name=run.name, state=state, url=run.html_url, summary=summary
        )


def _workflow_runs(project: ForgeProject, commit: str, what: str) -> list[_WorkflowRun]:
    path = f"repos/{project.path}/actions/runs?head_sha={commit}"
    try:
        return [r for page in pages(project, path, _WorkflowRuns, what) for r in page.workflow_runs]
    except ForgeError as error:
        # The server has no Actions, or the token may not read them.
        if error.http_status in (403, 404) and not isinstance(error, RateLimited):
            return []
        raise


def _statuses(project: ForgeProject, commit: str, what: str) -> Iterator[Check]:
    for page in pages(project, f"repos/{project.path}/commits/{commit}/status", _Statuses, what):
        for status in page.statuses:
            yield Check(
                id=f"status:{status.id}",
                name=status.context,
                state=_STATES.get(status.state, "ignored"),
                url=status.target_url or "",
                summary=status.description or "",
            )
