"""Turn every failure into an HTTP status, a sentence and the field at fault."""

import logging
import re

from litestar.exceptions import HTTPException, ValidationException
from msgspec import Struct, field

from agister.common.errors import AgisterError, OptionNames, RunError, message_for
from agister.common.exact_text import readable
from agister.common.exit_codes import EXIT_BUG
from agister.common.text import shorten
from agister.common.vocabulary import ErrorCategory
from agister.operations.errors import StartRefused, option_names
from agister.operations.start_body import ContinueBody, RunBody
from agister.record.log.codec import DamagedRun
from agister.record.redact import scrubber_of

IDEMPOTENCY_HEADER = "Idempotency-Key"
# A route gives one of these as `opt={"options": ...}`, so that advice names the route's own fields.
START_OPTIONS = option_names(RunBody.__struct_fields__)
CONTINUE_OPTIONS = option_names(ContinueBody.__struct_fields__)

_UNDER_GUARDRAILS = ("network", "knowledge_bases", "approval_required", "debate", "graph")
_STATUSES: dict[ErrorCategory, int] = {
    "invalid": 422,
    "not_found": 404,
    "forbidden": 403,
    "conflict": 409,
    "failed": 409,
}
_FIELD_IN_LITESTAR_ERROR = re.compile(
    r"(?:missing required|unknown) field `([^`]*)`|Missing required \w+ \w+ '(.*?)'"
)


class Problem(Struct, kw_only=True):
    message: str
    kind: str | None = field(default=None, name="class")  # of a run that was refused
    run_id: str | None = None
    field: str | None = None


class Failure(Struct):
    error: Problem


class HttpError(AgisterError):
    """A failure of HTTP itself, such as a missing token, which no category describes."""

    def __init__(self, status: int, message: str, field: str) -> None:
        super().__init__(message, field=field)
        self.status = status


def status_of(error: AgisterError) -> int:
    return error.status if isinstance(error, HttpError) else _STATUSES[error.category]


def worded(error: AgisterError, names: OptionNames | None = None) -> str:
    """Return the error's message with only the advice that these options, or none, can follow."""
    return message_for(error.cause, error.fixes, names or {})


def failure_of(error: Exception, names: OptionNames | None = None) -> tuple[int, Failure]:
    status, problem = _problem_of(error, names)
    problem.message = shorten(scrubber_of().text(readable(problem.message)), 4000)
    problem.field = problem.field and shorten(readable(problem.field), 200)
    return status, Failure(problem)


def _problem_of(error: Exception, names: OptionNames | None) -> tuple[int, Problem]:
    match error:
        case AgisterError() if error.exit_code != EXIT_BUG:
            name = IDEMPOTENCY_HEADER if error.field == "idempotency_key" else error.field
            return status_of(error), Problem(
                message=worded(error, names),
                kind=error.kind if isinstance(error, RunError | StartRefused) else None,
                run_id=error.run_id if isinstance(error, StartRefused) else None,
                field="run_id" if isinstance(error, DamagedRun) else name,
            )
        case RecursionError():
            return 422, Problem(message="the body is nested too deeply; flatten it", field="body")
        case ValidationException():
            return 422, _invalid(error)
        case HTTPException() if error.status_code < 500:
            name = "body" if error.status_code in (400, 413) else None
            return error.status_code, Problem(message=error.detail, field=name)
    logging.getLogger("agister").error("internal error", exc_info=error)
    message = f"internal error ({type(error).__name__}); the server has logged it"
    return 500, Problem(message=message)


def _invalid(error: ValidationException) -> Problem:
    first = error.extra[0] if isinstance(error.extra, list) and error.extra else {}
    message, key = first.get("message", error.detail), first.get("key")
    path = "" if key in (None, "data") else str(key)
    if match := _FIELD_IN_LITESTAR_ERROR.search(message):
        path = ".".join(filter(None, (path, match[1] or match[2])))
        if path in _UNDER_GUARDRAILS:
            message += "; move it under guardrails"
    return Problem(message=f"{path or 'the body'}: {message}", field=path or "body")
