"""The mock's checks as GitLab's pipelines, jobs and commit statuses.

A check's `extra` can hold `ref` and `run` (checks that share both share a pipeline), `child` (the
name of the trigger job whose child pipeline has it), `detached` (that trigger does not wait),
`status` (GitLab's own word) and `yaml_errors` (it stands for a pipeline that has no jobs).
"""

from dataclasses import dataclass, field

from support.forge.gitlab_records import PROJECT_ID, time

STATUSES = {
    "pending": "running",
    "passed": "success",
    "cancelled": "canceled",
    "timed_out": "failed",
    "allowed": "failed",
}
REASONS = {"timed_out": "job_execution_timeout"}


@dataclass
class Pipeline:
    id: int
    commit: str
    ref: str
    source: str
    checks: dict = field(default_factory=dict)  # the latest try of each name
    children: dict = field(default_factory=dict)  # by the trigger's name
    yaml_errors: str | None = None

    @property
    def status(self):
        counted = [status(check) for check in self.checks.values() if check.state != "allowed"]
        counted += [child.trigger_status for child in self.children.values()]
        counted += ["failed"] if self.yaml_errors else []
        return next(
            (s for s in ("running", "failed", "manual", "canceled") if s in counted), "success"
        )

    @property
    def trigger_status(self):
        is_detached = any(check.extra.get("detached") for check in self.checks.values())
        return "success" if is_detached else self.status


def status(check):
    return check.extra.get("status") or STATUSES.get(check.state, check.state)


def pipelines(forge):
    """Return every pipeline by its id, children too."""
    made = {}
    for check in forge.checks:
        ref, child = check.extra.get("ref", "branch"), check.extra.get("child")
        source = "merge_request_event" if ref.startswith("refs/") else "push"
        source = source if check.kind == "job" else "external"
        key = (check.commit, ref, source, check.extra.get("run"))
        pipeline = made.setdefault(key, Pipeline(check.id + 10**10, *key[:3]))
        if child:
            new = Pipeline(check.id + 2 * 10**10, check.commit, ref, "parent_pipeline")
            pipeline = made[*key, child] = pipeline.children.setdefault(child, new)
        if "yaml_errors" in check.extra:
            pipeline.yaml_errors = check.extra["yaml_errors"]
        else:
            pipeline.checks[check.name] = check
    return {pipeline.id: pipeline for pipeline in made.values()}


def brief(pipeline):
    return {
        "id": pipeline.id,
        "sha": pipeline.commit,
        "ref": pipeline.ref,
        "status": pipeline.status,
    }


def listed(forge, pipeline):
    address = f"{forge.url}/-/pipelines/{pipeline.id}"
    return brief(pipeline) | {
        "project_id": PROJECT_ID,
        "source": pipeline.source,
        "web_url": address,
    }


def _common(check):
    return {
        "id": check.id,
        "name": check.name,
        "status": status(check),
        "allow_failure": check.state == "allowed",
        "created_at": time(check.created),
    }


def job(forge, check):
    record = _common(check) | {"stage": "test", "web_url": f"{forge.url}/-/jobs/{check.id}"}
    if record["status"] == "failed":
        record["failure_reason"] = REASONS.get(check.state, "script_failure")
    return record


def trigger(name, child):
    number = child.id + 10**10
    return {"id": number, "name": name, "status": child.trigger_status, "allow_failure": False}


def commit_status(forge, check):
    address = None if check.kind == "job" else f"https://ci.{forge.host}/{check.id}"
    more = {"sha": check.commit, "target_url": address, "description": check.summary or None}
    return _common(check) | more


def trace(check):
    """Stamp the log's lines, and put them between the sections that a runner writes."""
    log = check.log.encode() if isinstance(check.log, str) else check.log
    stamp = b"2026-01-01T00:00:00.000000Z 00O"

    def section(name, text):
        start, end = (b"section_%s:1767225600:%s\r\x1b[0K" % (e, name) for e in (b"start", b"end"))
        return start + text + end

    tidying = b"\x1b[32;1m$ tidy\x1b[0;m\n" * 50
    whole = section(b"step_script", log) + section(b"after_script", tidying)
    # A line that was written in two parts is stored as two, the second with a plus sign.
    parts = ((line[:3], line[3:]) for line in whole.split(b"\n"))
    return b"\n".join(b"%s %s\n%s+%s" % (stamp, first, stamp, rest) for first, rest in parts)
