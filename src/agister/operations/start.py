"""Start, foresee or continue a run for a caller, and only where the server may."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from agister.common.errors import RunError
from agister.engine.project import require_document
from agister.engine.replay.dry_run import Forecast
from agister.engine.replay.request import resume_request
from agister.operations.idempotency import MARKS, Claim
from agister.operations.launcher import Detached
from agister.operations.request import checked_limits, checked_marks, confine_files, make_request
from agister.operations.scope import ServerScope
from agister.record.model import Record
from agister.record.redact_json import redacted
from agister.record.request import Request
from agister.settings.files import Ref
from agister.web.errors import Refusal
from agister.web.faults import about, refusal_of, was_turned_away

_DEEPEST = 50
Timeout = Annotated[float | str | None, Meta(description="Seconds, or a duration such as 10m")]
Guardrails = Annotated[
    dict[str, bool | int | float | str | dict[str, bool] | None],
    Meta(description="A council's, such as max_cost_usd, timeout, max_calls and max_rounds"),
]
_OF_A_COUNCIL = ("description", "mode", "council_id", "size")
_OF_A_WORKFLOW = ("workflow", "params", "text", "reuse")


class RunBody(Struct, kw_only=True, forbid_unknown_fields=True):
    workflow: Annotated[str | None, Meta(description="Not needed with `reuse` or `topic`")] = None
    params: Annotated[
        dict[str, Any], Meta(description="By name. A file param is a path inside the worktree")
    ] = {}
    text: Annotated[dict[str, str], Meta(description="File params, given as their text")] = {}
    dir: Annotated[str | None, Meta(description="A directory in a served repository")] = None
    agents: Annotated[dict[str, str], Meta(description="By node; `*` is every node")] = {}
    timeout: Timeout = None
    max_cost_usd: float | None = None
    allow_dirty: bool = False
    label: str | None = None
    tags: list[str] = []
    metadata: dict[str, str] = {}
    reuse: Annotated[str | None, Meta(description="The id of a run to take steps from")] = None
    rewind: bool = False
    topic: Annotated[str | None, Meta(description="Ask a council, in place of a workflow")] = None
    description: Annotated[str | None, Meta(description="More about the topic")] = None
    mode: Annotated[str | None, Meta(description="general, chat, research or coding")] = None
    council_id: Annotated[str | None, Meta(description="The name of a saved council")] = None
    size: Annotated[int | None, Meta(description="Members to seat for this run alone")] = None
    outputs: Annotated[list[str], Meta(description="Formats to deliver besides md")] = []
    guardrails: Guardrails = {}


class ContinueBody(Struct, kw_only=True, forbid_unknown_fields=True):
    timeout: Timeout = None
    max_cost_usd: float | None = None
    allow_dirty: Annotated[bool, Meta(description="Changes since it stopped are meant")] = False
    guardrails: Guardrails = {}


class Started(Struct):
    run_id: str
    status: str


def start_run(site: ServerScope, body: RunBody, idempotency_key: str | None = None) -> Started:
    """Blocks until the run is admitted. Raises Refusal."""
    _check(body)
    if idempotency_key is None:
        return _start(site, _request(site, body))
    claim = Claim(site.store, idempotency_key, body)
    with claim.locked() as lock:
        if earlier := claim.earlier_run():
            return Started(earlier.run_id, earlier.status)
        marked = structs.replace(body, metadata=body.metadata | claim.marks)
        return _start(site, _request(site, marked), [lock])


def forecast_run(site: ServerScope, body: RunBody) -> Forecast:
    _check(body)
    request = _request(site, body)
    with about("workflow"):
        return redacted(Detached(site.store.home).forecast(request), request)


def continue_run(site: ServerScope, name: str, body: ContinueBody) -> Started:
    stopped = site.run(name).record
    site.launch(_place_of(stopped))
    timeout, usd = _limits(body)
    guardrails = _guardrails(body.guardrails)
    try:
        request = resume_request(
            site.store,
            stopped.run_id,
            timeout=timeout,
            max_cost_usd=usd,
            allow_dirty=body.allow_dirty,
            wait=False,
            guardrails=guardrails or None,
        )
    except RunError as error:
        raise Refusal(409, str(error), "run_id", kind=error.kind) from None
    # A run that queued for its worktree would keep this request waiting as long.
    return _start(site, structs.replace(request, confined=True, wait=False))


def _start(site: ServerScope, request: Request, locks: Sequence[int] = ()) -> Started:
    with about("workflow"):
        record = Detached(site.store.home, locks=locks).start_blocking(request).record
    if was_turned_away(record):
        raise refusal_of(record, request)
    return Started(record.run_id, record.status)


def _request(site: ServerScope, body: RunBody) -> Request:
    if body.topic is not None:
        return _council_request(site, body, body.topic)
    with about("reuse"):
        earlier = None if body.reuse is None else site.run(body.reuse).record
    launch = site.launch(body.dir or (_place_of(earlier) if earlier else None))
    with about("workflow"):
        if body.workflow and not launch.settings.problems:
            require_document(launch.settings, Ref("workflow", body.workflow))
    same = ("text", "timeout", "max_cost_usd", "allow_dirty", "label", "tags", "metadata", "rewind")
    with about("params"):
        request = make_request(
            body.workflow or "",
            body.params,
            agent=body.agents,
            reuse=earlier and earlier.run_id,
            **{name: getattr(body, name) for name in same},
        )
    return confine_files(_for_councils(request, body), launch.directory)


def _council_request(site: ServerScope, body: RunBody, topic: str) -> Request:
    from agister.web.convening import convene

    directory, guardrails = site.launch(body.dir).directory, _guardrails(body.guardrails)
    request = convene(
        site.store.home,
        directory,
        topic,
        agent=body.agents.get("*"),
        description=body.description,
        council=body.council_id,
        mode=body.mode,
        size=body.size,
        outputs=body.outputs,
        guardrails={"timeout": body.timeout, "max_cost_usd": body.max_cost_usd} | guardrails,
    )
    same = ("allow_dirty", "label", "tags", "metadata")
    with about("agents"):
        plain = make_request(
            "council", {}, agent=body.agents, **{n: getattr(body, n) for n in same}
        )
    given = {name: value for name in same if (value := getattr(plain, name))}
    agents = request.agents | {node: name for node, name in plain.agents.items() if node != "*"}
    return confine_files(structs.replace(request, agents=agents, **given), directory)


def _for_councils(request: Request, body: RunBody) -> Request:
    """A workflow may have councils among its steps."""
    for name in body.outputs:
        from agister.deliverables import require_format

        with about("outputs"):
            require_format(name)
    return structs.replace(request, outputs=body.outputs, guardrails=_guardrails(body.guardrails))


def _guardrails(given: dict[str, Any]) -> dict[str, Any]:
    checked: dict[str, Any] = {}
    for name, value in given.items():
        from agister.operations.council import checked_guardrails

        with about(f"guardrails.{name}"):
            checked |= checked_guardrails({name: value})
    return checked


def _place_of(record: Record) -> str:
    return record.request.dir or record.request.cwd


def _check(body: RunBody) -> None:
    """Field by field, so that a refusal can name the one at fault."""
    _check_kind(body)
    if body.reuse is None and body.rewind:
        raise Refusal(422, "rewind drops what a reused run made; give reuse too", "rewind")
    _limits(body)
    _check_marks(body)
    for name, value in body.params.items():
        if name in body.text:
            raise Refusal(422, f"{name} is in both params and text; give it once", f"params.{name}")
        if is_deeper(value, _DEEPEST):
            said = f"{name} is nested over {_DEEPEST} levels deep; give it as text"
            raise Refusal(422, said, f"params.{name}")


def _check_kind(body: RunBody) -> None:
    if body.topic is not None:
        for name in (name for name in _OF_A_WORKFLOW if getattr(body, name)):
            raise Refusal(422, f"a topic starts a council; leave out {name} or topic", name)
        return
    for name in (name for name in _OF_A_COUNCIL if getattr(body, name) is not None):
        raise Refusal(422, f"{name} is for a council; give a topic, or leave it out", "topic")
    if body.reuse is None and not body.workflow:
        raise Refusal(422, "name the workflow, a run to reuse, or a council's topic", "workflow")


def _check_marks(body: RunBody) -> None:
    with about("label"):
        checked_marks(body.label, None, None)
    with about("tags"):
        checked_marks(None, body.tags, None)
    with about("metadata"):
        checked_marks(None, None, body.metadata)
    for name in body.metadata.keys() & MARKS:
        raise Refusal(422, f"the server sets {name} itself; use another name", f"metadata.{name}")


def _limits(body: RunBody | ContinueBody) -> tuple[float | None, float | None]:
    with about("max_cost_usd"):
        checked_limits(None, body.max_cost_usd)
    with about("timeout"):
        return checked_limits(body.timeout, body.max_cost_usd)


def is_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(is_deeper(item, levels - 1) for item in items)
