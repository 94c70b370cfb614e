"""A commit's checks on GitLab: the jobs of its pipelines, and statuses from other systems."""

import re
from typing import Literal
from urllib.parse import quote

from agister.delivery.forge.gitlab_api import Api
from agister.delivery.forge.gitlab_records import Commit, Job, Pipeline
from agister.delivery.forge.interface import NotOnForge
from agister.delivery.forge.model import Check
from agister.delivery.forge.program import request

_LOG_LIMIT = 512 * 1024 * 1024  # bytes; GitLab's own limit is 100 MB unless it was raised
_NOT_RUN = ("canceled", "canceling", "skipped", "manual")
_SECTION = re.compile(r"section_(?:start|end):\d+:[\w.-]+(?:\[[^\]\n]{0,200}\])?\r")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_TIME_STAMP = re.compile(r"(?m)^[\d-]{10}T[\d:.]{15}Z [0-9a-f]{2}[OE] ")
_CONTINUATION = re.compile(r"\n[\d-]{10}T[\d:.]{15}Z [0-9a-f]{2}[OE]\+")
_CLEAN_UP = re.compile(
    r"section_(?:start|end):\d+:(?:after_script|\w+_on_failure|cleanup_file_variables)\r"
)


def checks(api: Api, commit: str, merge_request: int | None) -> list[Check]:
    """Where two pipelines have a job of one name, the newer pipeline's counts."""
    what = f"read the checks of {commit[:12]}"
    pipelines = api.get_all(f"{api.root}/pipelines", list[Pipeline], what, sha=commit)
    if merge_request is not None:
        pipelines += _merged_results(api, commit, merge_request, what)
    pipelines.sort(key=lambda pipeline: pipeline.id)
    newest = {(pipeline.ref, pipeline.source): pipeline for pipeline in pipelines}
    found: dict[str, Check] = {}
    job_names: set[str] = set()
    for pipeline in sorted(newest.values(), key=lambda pipeline: pipeline.id):
        if pipeline.source != "external":  # that kind holds only statuses
            found |= {check.name: check for check in _jobs(api, pipeline, job_names, what)}
    # This list has the jobs again, also those of child pipelines and of older pipelines.
    path = f"{api.root}/repository/commits/{quote(commit, safe='')}/statuses"
    statuses = api.get_all(path, list[Job], what) if pipelines else []
    for status in sorted(statuses, key=lambda status: -status.id):
        if status.name not in found and status.name not in job_names:
            found[status.name] = _check("status", status, status.name, False)
    return list(found.values())


def log_end(api: Api, check: Check, limit: int) -> str:
    kind, _, number = check.id.partition(":")
    if kind != "job" or limit <= 0:
        return ""
    path, what = f"{api.root}/jobs/{number}/trace", f"read the log of {check.name}"
    tail = 4 * limit + 256 * 1024  # with room for what is left out below
    try:
        reply = request(api.project, "GET", path, what=what, limit=_LOG_LIMIT, tail=tail)
    except NotOnForge:  # erased, or the job never started
        return ""
    log = _TIME_STAMP.sub("", _CONTINUATION.sub("", reply.body.decode(errors="replace")))
    # The clean-up after a failure can push the failure out of the part that is kept.
    before, *rest = _CLEAN_UP.split(log)
    log = before + "".join(rest[-1:])
    return _COLOUR.sub("", _SECTION.sub("", log))[-limit:]


def _merged_results(api: Api, commit: str, number: int, what: str) -> list[Pipeline]:
    """Return the newest pipeline that ran on a merge with the target, if it merged `commit`."""
    listed = api.get_all(f"{api.root}/merge_requests/{number}/pipelines", list[Pipeline], what)
    merged = [one for one in listed if one.ref == f"refs/merge-requests/{number}/merge"]
    if not merged:
        return []
    newest = max(merged, key=lambda pipeline: pipeline.id)
    try:
        merge = api.get(f"{api.root}/repository/commits/{newest.sha}", Commit, what)
    except NotOnForge:  # an old merge, which no ref keeps
        return []
    return [newest] if commit in merge.parent_ids[1:] else []


def _jobs(
    api: Api,
    pipeline: Pipeline,
    known: set[str],
    what: str,
    prefix: str = "",
    may_fail: bool = False,
) -> list[Check]:
    """List a pipeline's jobs and its children's, and add each job's own name to `known`."""
    path = f"{api.root}/pipelines/{pipeline.id}"
    jobs = sorted(api.get_all(f"{path}/jobs", list[Job], what), key=lambda job: job.id)
    triggers = api.get_all(f"{path}/bridges", list[Job], what)
    known.update(job.name for job in jobs + triggers)
    if not jobs and not triggers:  # it is still being made, or its configuration is wrong
        errors = api.get(path, Pipeline, what).yaml_errors if pipeline.status == "failed" else None
        whole = Job(pipeline.id, "", pipeline.status, web_url=pipeline.web_url, description=errors)
        return [_check("pipeline", whole, f"{prefix}pipeline", may_fail)]
    is_blocked = pipeline.status == "manual"
    found = [_check("job", job, prefix + job.name, may_fail, is_blocked) for job in jobs]
    for trigger in triggers:
        own = _check("trigger", trigger, prefix + trigger.name, may_fail, is_blocked)
        child, below = trigger.downstream_pipeline, []
        if child and child.project_id == pipeline.project_id:
            # A trigger that passes does not wait for its child, whose result then does not count.
            is_apart = may_fail or bool(trigger.allow_failure) or trigger.status == "success"
            below = _jobs(api, child, known, what, f"{own.name} / ", is_apart)
        found += below if any(check.state == "failed" for check in below) else [own, *below]
    return found


def _check(kind: str, job: Job, name: str, may_fail: bool, is_blocked: bool = False) -> Check:
    state: Literal["pending", "passed", "failed", "ignored"] = "pending"
    if job.status == "success":
        state = "passed"
    elif job.status == "failed":
        state = "ignored" if may_fail or job.allow_failure else "failed"
    elif job.status in _NOT_RUN or (is_blocked and job.status == "created"):
        state = "ignored"  # behind a manual job, it waits for a person and not for CI
    return Check(
        id=f"{kind}:{job.id}",
        name=name,
        state=state,
        url=job.web_url or job.target_url or "",
        summary=job.description or (job.failure_reason or "").replace("_", " "),
    )
