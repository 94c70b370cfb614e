"""List and answer a run's approvals."""

from typing import Literal

from litestar import get, post
from litestar.params import FromPath
from litestar.types import ControllerRouterHandler
from msgspec import Struct

from agister.operations.control import require_waiting
from agister.operations.start import Started
from agister.record.index.entries import entry_of
from agister.record.mailbox import ControlMessage
from agister.record.model import Record
from agister.record.redact import redacted
from agister.web.api.control import send_order
from agister.web.api.openapi import failures
from agister.web.site import TheSite


class Question(Struct):
    id: str
    step: str
    question: str
    decision: str | None
    reason: str | None
    waiting: bool  # one with no decision may have lapsed with its step


class Questions(Struct):
    approvals: list[Question]


class Decision(Struct, forbid_unknown_fields=True):
    decision: Literal["approve", "reject"]
    reason: str | None = None


def _questions(record: Record) -> list[Question]:
    waiting = entry_of(record, record.run_id).waiting
    return [
        Question(a.step, a.step, a.question, a.decision, a.reason, a in waiting)
        for a in record.approvals
    ]


@get("/runs/{run_id:str}/approvals", sync_to_thread=True, responses=failures(404, 409))
def list_approvals(site: TheSite, run_id: FromPath[str]) -> Questions:
    """Every approval that the run has asked for, and whether it still waits."""
    record = site.run(run_id).record
    return redacted(Questions(_questions(record)), record.request)


@post(
    "/runs/{run_id:str}/approvals/{approval_id:path}",
    status_code=200,
    sync_to_thread=True,
    responses=failures(404, 409),
)
def decide(
    site: TheSite, run_id: FromPath[str], approval_id: FromPath[str], data: Decision
) -> Started:
    """Approve or reject. The id is the step's full name, so a retry cannot answer a later pass."""
    record, step = site.run(run_id).record, approval_id.strip("/")
    require_waiting(record, step)
    return send_order(site, record.run_id, ControlMessage(data.decision, step, data.reason))


ROUTES: list[ControllerRouterHandler] = [list_approvals, decide]
