"""Steer a live run."""

from typing import Annotated, Literal

from litestar import post
from litestar.params import FromPath
from litestar.types import ControllerRouterHandler
from msgspec import Meta, Struct

from agister.common.text import is_blank
from agister.operations.scope import TheSite
from agister.operations.start import Started
from agister.record.mailbox import ControlMessage
from agister.web.api import approvals
from agister.web.api.openapi import failures
from agister.web.errors import Refusal
from agister.web.ordering import give

_FAILURES = failures(404, 409)


class Target(Struct, forbid_unknown_fields=True):
    """Give one of the two."""

    step: str | None = None
    member_id: Annotated[str | None, Meta(description="The name of a council's member")] = None


class Intervention(Struct, forbid_unknown_fields=True):
    kind: Literal["message", "hold", "release", "correct", "halt_all", "release_all"]
    target: Annotated[str | Target | None, Meta(description="A step, node or member")] = None
    text: Annotated[str | None, Meta(description="Goes out with the next turn")] = None


@post("/runs/{run_id:str}/pause", status_code=200, sync_to_thread=True, responses=_FAILURES)
def pause(site: TheSite, run_id: FromPath[str]) -> Started:
    """Start no new turn or command. Those under way finish."""
    return give(site, run_id, ControlMessage("pause"))


@post("/runs/{run_id:str}/resume", status_code=200, sync_to_thread=True, responses=_FAILURES)
def resume(site: TheSite, run_id: FromPath[str]) -> Started:
    """End a pause. For a run that has stopped, see `/continue`."""
    record = site.run(run_id).record
    if not record.paused or record.status != "paused":
        said = {
            "running": "is running, so there is nothing to resume",
            "paused": "waits for an approval or a release; give it that",
        }.get(record.status, f"is {record.status}; a run that stopped early goes on by /continue")
        raise Refusal(409, f"run {record.run_id} {said}", "run_id")
    return give(site, record.run_id, ControlMessage("unpause"))


@post("/runs/{run_id:str}/cancel", status_code=200, sync_to_thread=True, responses=_FAILURES)
def cancel(site: TheSite, run_id: FromPath[str]) -> Started:
    """Stop a run, and answer once it has ended. Its changes so far stay in the worktree."""
    return give(site, run_id, ControlMessage("cancel"))


@post("/runs/{run_id:str}/interventions", status_code=200, sync_to_thread=True, responses=_FAILURES)
def intervene(site: TheSite, run_id: FromPath[str], data: Intervention) -> Started:
    """Send a message to a step or to all, hold a step, or let it go on."""
    step = _named(data.target) if isinstance(data.target, Target) else data.target
    text = data.text if data.text and not is_blank(data.text) else None
    _check(data.kind, step, text)
    record = site.run(run_id).record
    match data.kind:
        case "message":
            orders = [ControlMessage("message", step, text)]
        case "hold" if text is None:
            orders = [ControlMessage("hold", step)]
        case "halt_all":
            orders = [
                ControlMessage("pause"),
                *([ControlMessage("message", None, text)] if text else []),
            ]
        case "release_all":
            orders = [
                ControlMessage("release", None, text),
                *([ControlMessage("unpause")] if record.paused else []),
            ]
        case _:
            orders = [ControlMessage("release", step, text)]
    return give(site, record.run_id, *orders)


def _named(target: Target) -> str | None:
    """A member's name is the node of each of its calls."""
    if (target.step is None) == (target.member_id is None):
        raise Refusal(422, "the target must have a step or a member_id; give one", "target")
    return target.member_id if target.step is None else target.step


def _check(kind: str, step: str | None, text: str | None) -> None:
    if step is not None and not step.strip("/ "):
        raise Refusal(422, "the target is empty; name a step, or leave it out", "target")
    if step is None and kind in ("hold", "release"):
        raise Refusal(422, f"{kind} needs a target; name a step", "target")
    if step is not None and kind.endswith("_all"):
        raise Refusal(422, f"{kind} is for every step; leave the target out", "target")
    if text is None and kind in ("message", "correct"):
        raise Refusal(422, "the text is empty; give what the agent should be told", "text")


ROUTES: list[ControllerRouterHandler] = [pause, resume, cancel, intervene, *approvals.ROUTES]
