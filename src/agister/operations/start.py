"""Start, forecast or continue a run for a server's caller, and only where the server may."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import UNSET, Struct, structs

from agister.common.errors import AgisterError, Fix, OptionNames, RunError
from agister.engine.admission.forecast_state import STALE
from agister.engine.project import require_document
from agister.engine.replay.dry_run import Forecast, state_in
from agister.engine.replay.request import resume_request
from agister.operations.council import (
    checked_guardrails,
    checked_outputs,
    council_request,
    provider_agent,
    seated_names,
)
from agister.operations.errors import StartRefused, blaming, reworded
from agister.operations.follow_up.request import follow_up_request
from agister.operations.idempotency import earlier_run, locked_key, marks_of, was_refused_at_start
from agister.operations.launcher import Detached
from agister.operations.request import checked_limits, confine_files, make_request, options_of
from agister.operations.scope import Scope
from agister.operations.start_body import ContinueBody, RunBody, check_body
from agister.plan.council_network import only_narrowing
from agister.record.errors import details_of
from agister.record.model import Record
from agister.record.redact import redacted, scrubber_of
from agister.record.request import A2aCall, Request
from agister.record.store import Store
from agister.settings.files import Ref

__all__ = ["Forecast", "Started", "continuation", "continue_run", "forecast_run", "start_run"]

_FIELD_OF_CLASS = {"in_use": "dir", "worktree": "dir", "reuse": "reuse", "link": "run_id"}


class Started(Struct):
    run_id: str
    status: str

    @classmethod
    def of(cls, record: Record) -> "Started":
        return cls(record.run_id, record.status)


def start_run(
    scope: Scope,
    body: RunBody,
    idempotency_key: str | None = None,
    *,
    may_widen: bool = False,
    a2a: A2aCall | None = None,
) -> Started:
    """Start a run and block until it is admitted. Raise StartRefused if it is not.

    Without `may_widen`, the body can only narrow a council's network.
    """
    check_body(body)
    if idempotency_key is None:
        return _start(scope, structs.replace(_as_foreseen(scope, body, may_widen), a2a=a2a))
    marks = marks_of(idempotency_key, body)
    with locked_key(scope.store.home, marks) as lock:
        if earlier := earlier_run(scope.store, marks):
            return Started.of(earlier)
        marked = structs.replace(body, metadata=body.metadata | marks)
        request = structs.replace(_as_foreseen(scope, marked, may_widen), a2a=a2a)
        return _start(scope, request, [lock])


def forecast_run(
    scope: Scope, body: RunBody, names: OptionNames, *, may_widen: bool = False
) -> Forecast:
    """Make a dry run, and word its advice for a front end with these options."""
    check_body(body)
    request = structs.replace(_request(scope, body, may_widen), wait=False)
    with blaming("workflow"):
        forecast = redacted(Detached(scope.store.home).forecast(request, names), request)
    return structs.replace(forecast, error=reworded(forecast.error, names))


def continue_run(
    scope: Scope,
    name: str,
    body: ContinueBody,
    idempotency_key: str | None = None,
    *,
    may_widen: bool = False,
) -> Started:
    if idempotency_key is None:
        return _start(scope, _continuing(scope, name, body, may_widen))
    marks = marks_of(idempotency_key, body, run=name)
    with locked_key(scope.store.home, marks) as lock:
        if earlier := earlier_run(scope.store, marks, continuing=True):
            return Started.of(earlier)
        request = _continuing(scope, name, body, may_widen)
        return _start(scope, structs.replace(request, metadata=request.metadata | marks), [lock])


def _continuing(scope: Scope, name: str, body: ContinueBody, may_widen: bool) -> Request:
    stopped = scope.run(name).record
    scope.project(_directory_of(stopped))
    try:
        request = continuation(
            scope.store, stopped.run_id, **structs.asdict(body), may_widen=may_widen
        )
    except RunError as error:
        error.field, error.category = "run_id", "conflict"
        raise
    return structs.replace(request, confined=True, wait=body.wait)


def continuation(
    store: Store,
    run_id: str,
    *,
    timeout: float | str | None,
    max_cost_usd: float | None,
    allow_dirty: bool,
    wait: bool,
    guardrails: Mapping[str, Any],
    may_widen: bool = False,
) -> Request:
    """Return the request that resumes a stopped run, with any new limits."""
    seconds, dollars = checked_limits(timeout, max_cost_usd)
    checked = _guardrails(guardrails)
    return resume_request(
        store,
        run_id,
        timeout=seconds,
        max_cost_usd=dollars,
        allow_dirty=allow_dirty,
        wait=wait,
        guardrails=checked if may_widen else only_narrowing(checked),
    )


def _as_foreseen(scope: Scope, body: RunBody, may_widen: bool) -> Request:
    """Return the request, unless the forecast that it names no longer holds.

    Only a dry run can tell which steps would run. Admission checks the state once more, with the
    worktree held, since the run may have to wait for that.
    """
    request = _request(scope, body, may_widen)
    if body.forecast is UNSET:
        return request
    with blaming("workflow"):
        now = Detached(scope.store.home).forecast(structs.replace(request, wait=False), {})
    is_in_use = now.error is not None and now.error.kind == "in_use"  # which admission will say
    if now.digest != body.forecast and not is_in_use:
        refusal = StartRefused(STALE, "see a new forecast", field="forecast")
        refusal.kind = "reuse"
        raise refusal
    return structs.replace(request, forecast_state=state_in(body.forecast))


def _start(scope: Scope, request: Request, locks: Sequence[int] = ()) -> Started:
    with blaming("workflow"):
        launcher = Detached(scope.store.home, locks=locks, returns_when_queued=True)
        record = launcher.start_blocking(request).record
    if was_refused_at_start(record):
        raise _refusal(record, request)
    return Started.of(record)


def _refusal(record: Record, request: Request) -> StartRefused:
    error, scrub = record.result.error, scrubber_of(request).text
    assert error is not None
    details = details_of(error)
    if error.kind == "input":
        field = details.field or "params"
    elif details.field == "forecast":
        field = "forecast"
    else:
        advised = (option for option in ("allow_dirty", "rewind") if details.advises(option))
        field = next(advised, _FIELD_OF_CLASS.get(error.kind, "workflow"))
    refusal = StartRefused(
        scrub(details.cause),
        *(Fix(scrub(fix.text), fix.option) for fix in details.fixes),
        field=field,
        category="invalid" if error.kind in ("input", "settings") else "conflict",
    )
    refusal.kind, refusal.run_id = error.kind, record.run_id
    return refusal


def _request(scope: Scope, body: RunBody, may_widen: bool) -> Request:
    if body.topic is None:
        request = _workflow_request(scope, body)
    else:
        request = _council_request(scope, body, body.topic)
    if not may_widen:
        request.guardrails = only_narrowing(request.guardrails)
    return request


def _workflow_request(scope: Scope, body: RunBody) -> Request:
    with blaming("reuse"):
        earlier = None if body.reuse is None else scope.run(body.reuse).record
    project = scope.project(body.dir or (_directory_of(earlier) if earlier else None))
    if body.workflow and not project.settings.problems:
        with blaming("workflow"):
            require_document(project.settings, Ref("workflow", body.workflow))
    request = _plain_request(body, body.workflow or "", reuse=earlier and earlier.run_id)
    checked_outputs(body.outputs)  # a workflow may have councils among its steps
    request.outputs, request.guardrails = body.outputs, _guardrails(body.guardrails)
    request.guardrails |= _linked(body)
    request = confine_files(request, project.directory)
    if earlier and earlier.request.dir and not (body.dir or body.params):
        request.cwd, request.dir = earlier.request.cwd, request.cwd  # where its paths start
    return request


def _plain_request(body: RunBody, workflow: str, **overrides: Any) -> Request:
    options = options_of(body) | {"agent": body.agents, "dir": None, "wait": bool(body.wait)}
    options |= overrides
    try:
        return make_request(workflow, body.params, **options)
    except AgisterError as error:
        error.field = error.field or ("params" if body.topic is None else "agents")
        raise


def _council_request(scope: Scope, body: RunBody, topic: str) -> Request:
    with blaming("follow_up"):
        earlier = scope.run(body.follow_up) if body.follow_up else None
    project = scope.project(body.dir or (earlier and _directory_of(earlier.record)))
    build: Callable[..., Request] = council_request
    if earlier:
        build = partial(follow_up_request, earlier)
    directory = project.directory
    limits = {"timeout": body.timeout, "max_cost_usd": body.max_cost_usd}
    _guardrails(body.guardrails)  # for an error that names its field
    given = {name: value for name, value in body.guardrails.items() if value is not None}
    council = build(
        scope.store.home,
        directory,
        topic,
        agent=body.agents.get("*") or provider_agent(project.settings, body.provider),
        description=body.description,
        council=body.council_id,
        mode=body.mode,
        size=body.size,
        report=body.report,
        depth=body.depth,
        outputs=body.outputs,
        guardrails=limits | given | _linked(body),
    )
    request = _plain_request(body, council.workflow, timeout=None, max_cost_usd=None)
    by_member = {node: name for node, name in request.agents.items() if node != "*"}
    request.agents = council.agents | by_member
    if body.model is not None and by_member and not earlier:  # their agents may lack that model
        seated = seated_names(council, project.settings, None)
        request.models = {name: body.model for name in seated if name not in by_member}
    request.params, request.documents = council.params, council.documents
    request.outputs, request.guardrails = council.outputs, council.guardrails
    request.follows, request.sandbox = council.follows, request.sandbox or council.sandbox
    request.models = request.models or council.models
    return confine_files(request, directory)


def _linked(body: RunBody) -> dict[str, list[str]]:
    return {"knowledge": body.knowledge} if body.knowledge else {}


def _guardrails(guardrails: Mapping[str, Any]) -> dict[str, Any]:
    """Check them one by one, so that an error can name its field."""
    for name, value in guardrails.items():
        with blaming(f"guardrails.{name}"):
            checked_guardrails({name: value})
    return checked_guardrails(guardrails)


def _directory_of(record: Record) -> str:
    return record.request.dir or record.request.cwd
