"""Steer a live run."""

from typing import Annotated

from litestar import post
from litestar.params import FromPath
from litestar.types import ControllerRouterHandler
from msgspec import Meta, Struct

from agister.common.errors import AgisterError
from agister.operations import control
from agister.operations.start import Started
from agister.record.mailbox import ControlMessage
from agister.web.api.openapi import failures
from agister.web.site import Site, TheSite

_FAILURES = failures(404, 409)
_TIMEOUT = 10  # seconds for which a request waits for the runner


class Target(Struct, forbid_unknown_fields=True):
    """Give one of the two."""

    step: str | None = None
    member_id: Annotated[str | None, Meta(description="The name of a council's member")] = None


class Intervention(Struct, forbid_unknown_fields=True):
    kind: control.InterventionKind
    target: Annotated[str | Target | None, Meta(description="A step, node or member")] = None
    text: Annotated[str | None, Meta(description="Goes out with the next turn")] = None


@post("/runs/{run_id:str}/pause", status_code=200, sync_to_thread=True, responses=_FAILURES)
def pause(site: TheSite, run_id: FromPath[str]) -> Started:
    """Start no new turn or command. Those under way finish."""
    return send_order(site, run_id, ControlMessage("pause"))


@post("/runs/{run_id:str}/resume", status_code=200, sync_to_thread=True, responses=_FAILURES)
def resume(site: TheSite, run_id: FromPath[str]) -> Started:
    """End a pause. For a run that has stopped, see `/continue`."""
    record = site.run(run_id).record
    if not record.paused or record.status != "paused":
        message = {
            "running": "is running, so there is nothing to resume",
            "paused": "waits for an approval or a release; give it that",
        }.get(record.status, f"is {record.status}; a run that stopped early goes on by /continue")
        raise AgisterError(f"run {record.run_id} {message}", field="run_id", category="conflict")
    return send_order(site, record.run_id, ControlMessage("unpause"))


@post("/runs/{run_id:str}/cancel", status_code=200, sync_to_thread=True, responses=_FAILURES)
def cancel(site: TheSite, run_id: FromPath[str]) -> Started:
    """Stop a run, and answer once it has ended. Its changes so far stay in the worktree."""
    return send_order(site, run_id, ControlMessage("cancel"))


@post("/runs/{run_id:str}/interventions", status_code=200, sync_to_thread=True, responses=_FAILURES)
def intervene(site: TheSite, run_id: FromPath[str], data: Intervention) -> Started:
    """Send a message to a step or to all, hold a step, or let it go on."""
    step = _step_of(data.target) if isinstance(data.target, Target) else data.target
    store, run_id = site.store, site.run_id(run_id)
    return Started.of(control.intervene(store, run_id, data.kind, step, data.text, _TIMEOUT))


def send_order(site: Site, name: str, order: ControlMessage) -> Started:
    return Started.of(control.deliver(site.store, site.run_id(name), order, _TIMEOUT))


def _step_of(target: Target) -> str | None:
    """Return the target as a step. A member's name is the node of each of its calls."""
    if (target.step is None) == (target.member_id is None):
        raise AgisterError("the target must have a step or a member_id; give one", field="target")
    return target.member_id if target.step is None else target.step


ROUTES: list[ControllerRouterHandler] = [pause, resume, cancel, intervene]
