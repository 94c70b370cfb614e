"""A request to start or continue a run, as a server takes it and a template stores it."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType

from agister.common.errors import AgisterError
from agister.common.jsonvalues import MAX_DEPTH, is_deeper_than
from agister.common.text import is_model_name, shorten
from agister.delivery.goals.model import RUN_MARKS
from agister.operations.idempotency import MARKS
from agister.operations.request import checked_limits, checked_marks

Params = Annotated[
    dict[str, Any], Meta(description="By name. A file param is a path inside the worktree")
]
FileTexts = Annotated[dict[str, str], Meta(description="File params, given as their text")]
Timeout = Annotated[float | str | None, Meta(description="Seconds, or a duration such as 10m")]
InFork = Annotated[
    bool, Meta(description="Work in a private checkout, and leave the worktree as it is")
]
InSandbox = Annotated[bool, Meta(description="Run every agent, command and check in a sandbox")]
Waits = Annotated[bool, Meta(description="Queue for a worktree that is in use")]
Seen = Annotated[str, Meta(description="The `digest` of a forecast, which must still hold")]
_Group = dict[str, bool | int | str | list[str] | None]  # such as debate, or network
Guardrails = Annotated[
    dict[str, bool | int | float | str | list[str] | _Group | None],
    Meta(description="A council's, such as max_cost_usd, timeout, max_calls and max_rounds"),
]
_COUNCIL_FIELDS = (
    *("description", "mode", "council_id", "size", "provider", "model"),
    *("report", "depth"),
)
_WORKFLOW_FIELDS = ("workflow", "params", "text", "reuse")


class RunBody(Struct, kw_only=True, forbid_unknown_fields=True):
    workflow: Annotated[str | None, Meta(description="Not needed with `reuse` or `topic`")] = None
    params: Params = {}
    text: FileTexts = {}
    dir: Annotated[str | None, Meta(description="A directory in a served repository")] = None
    agents: Annotated[dict[str, str], Meta(description="By node; `*` is every node")] = {}
    timeout: Timeout = None
    max_cost_usd: float | None = None
    allow_dirty: bool = False
    worktree: InFork = False
    sandbox: InSandbox = False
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
    report: Annotated[bool | None, Meta(description="Write a report; research mode does")] = None
    depth: Annotated[str | None, Meta(description="A report's: brief, standard, extensive")] = None
    provider: Annotated[str | None, Meta(description="An agent or a maker, for its seats")] = None
    model: Annotated[str | None, Meta(description="The model of those seats")] = None
    outputs: Annotated[list[str], Meta(description="Formats to deliver besides md")] = []
    knowledge: Annotated[list[str], Meta(description="Bases to search first")] | UnsetType = UNSET
    follow_up: Annotated[str, Meta(description="A run whose council goes on")] | UnsetType = UNSET
    guardrails: Guardrails = {}
    wait: Waits | UnsetType = UNSET
    forecast: Seen | UnsetType = UNSET


class ContinueBody(Struct, kw_only=True, forbid_unknown_fields=True):
    timeout: Timeout = None
    max_cost_usd: float | None = None
    allow_dirty: Annotated[bool, Meta(description="Changes since it stopped are meant")] = False
    guardrails: Guardrails = {}
    wait: Waits = False


def check_body(body: RunBody) -> None:
    """Refuse what is wrong with the body whatever the settings are."""
    _check_kind(body)
    _check_seats(body)
    checked_limits(body.timeout, body.max_cost_usd)
    checked_marks(body.label, body.tags, body.metadata)
    if reserved := body.metadata.keys() & MARKS:
        cause = f"the server sets {min(reserved)} itself"
        raise AgisterError(cause, "use another name", field=f"metadata.{min(reserved)}")
    refuse_goal_marks(body.metadata)
    for name, value in body.params.items():
        if is_deeper_than(value, MAX_DEPTH):
            cause = f"{name} is nested over {MAX_DEPTH} levels deep"
            raise AgisterError(cause, "give it as text", field=f"params.{name}")


def refuse_goal_marks(metadata: dict[str, str]) -> None:
    """Keep a server's caller from passing a run off as a goal's own, such as its judge's."""
    if metadata.keys() >= RUN_MARKS:
        cause = "goal and invocation together mark the runs of a goal"
        raise AgisterError(cause, "use another name", field="metadata.invocation")


def _check_seats(body: RunBody) -> None:
    for name in ("provider", "model"):
        if getattr(body, name) is not None and body.council_id is not None:
            cause = f"{name} is for a council that is not saved"
            raise AgisterError(cause, "leave it out", "give agents in its place", field=name)
    if body.provider is not None and "*" in body.agents:
        cause = "provider and agents.* both choose every member's agent"
        raise AgisterError(cause, "give one of them", field="provider")
    if body.model is not None and not is_model_name(body.model):
        cause = f"{shorten(body.model, 80)!r} cannot name a model"
        raise AgisterError(cause, "give its name as the agent's CLI takes it", field="model")


def _check_kind(body: RunBody) -> None:
    """Require a council or a workflow, and no field of the other."""
    of_workflow = [name for name in _WORKFLOW_FIELDS if getattr(body, name)]
    of_council = [name for name in _COUNCIL_FIELDS if getattr(body, name) is not None]
    of_council += ["follow_up"] if body.follow_up else []
    if body.topic is not None and of_workflow:
        fix = f"leave out {of_workflow[0]} or topic"
        raise AgisterError("a topic starts a council", fix, field=of_workflow[0])
    if body.topic is None and of_council:
        cause = f"{of_council[0]} is for a council"
        raise AgisterError(cause, "give a topic", "leave it out", field="topic")
    if body.topic is None and body.reuse is None and not body.workflow:
        cause = "name the workflow, a run to reuse, or a council's topic"
        raise AgisterError(cause, field="workflow")
