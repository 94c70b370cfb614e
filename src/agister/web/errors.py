"""Every failure as a status, a sentence and the field at fault."""

import logging
import re

from litestar.exceptions import HTTPException, ValidationException
from msgspec import Struct, field

from agister.common.errors import AgisterError, RunError
from agister.common.exit_codes import EXIT_CODES, EXIT_USAGE
from agister.common.jsonvalues import encodable
from agister.common.text import shorten
from agister.delivery.goals.store import NoSuchGoal, UnreadableGoal
from agister.record.log.codec import DamagedRun
from agister.record.redact import scrubber_of
from agister.record.store import NoSuchRun

_NAMED = re.compile(
    r"(?:missing required|unknown) field `([^`]*)`|Missing required \w+ \w+ '(.*?)'"
)
_BY_EXIT_CODE = {EXIT_USAGE: 422, EXIT_CODES["refused"]: 409, EXIT_CODES["failed"]: 409}


class Problem(Struct, kw_only=True):
    message: str
    kind: str | None = field(default=None, name="class")  # of a run that was refused
    run_id: str | None = None
    field: str | None = None


class Failure(Struct):
    error: Problem


class Refusal(AgisterError):
    def __init__(
        self,
        status: int,
        message: str,
        field: str | None = None,
        *,
        kind: str | None = None,
        run_id: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.field, self.kind, self.run_id = status, field, kind, run_id


def failure_of(error: Exception) -> tuple[int, Failure]:
    refusal = _as_refusal(error)
    said = shorten(scrubber_of().text(encodable(str(refusal))), 4000)
    name = refusal.field and shorten(encodable(refusal.field), 200)
    problem = Problem(message=said, field=name, kind=refusal.kind, run_id=refusal.run_id)
    return refusal.status, Failure(problem)


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case NoSuchRun():
            return Refusal(404, str(error), "run_id")
        case DamagedRun():
            return Refusal(409, str(error), "run_id")
        case NoSuchGoal():
            return Refusal(404, str(error), "goal_id")
        case UnreadableGoal():
            return Refusal(409, str(error), "goal_id")
        case AgisterError() if error.exit_code in _BY_EXIT_CODE:
            kind = error.kind if isinstance(error, RunError) else None
            return Refusal(_BY_EXIT_CODE[error.exit_code], str(error), kind=kind)
        case RecursionError():
            return Refusal(422, "the body is nested too deeply; flatten it", "body")
        case ValidationException():
            return _invalid(error)
        case HTTPException() if error.status_code < 500:
            name = "body" if error.status_code in (400, 413) else None
            return Refusal(error.status_code, error.detail, name)
    logging.getLogger("agister").error("internal error", exc_info=error)
    return Refusal(500, f"internal error ({type(error).__name__}); the server has logged it")


def _invalid(error: ValidationException) -> Refusal:
    first = error.extra[0] if isinstance(error.extra, list) and error.extra else {}
    said, place = first.get("message", error.detail), first.get("key")
    place = "" if place in (None, "data") else str(place)
    if found := _NAMED.search(said):
        place = ".".join(filter(None, (place, found[1] or found[2])))
    return Refusal(422, f"{place or 'the body'}: {said}", place or "body")
