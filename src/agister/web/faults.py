"""Which field of a request a failure is about."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_USAGE
from agister.record.model import Error, Record
from agister.record.redact import scrubber_of
from agister.record.request import Request
from agister.record.store import NoSuchRun
from agister.web.errors import Refusal

_PARAM = re.compile(r"workflow \S+ (?:has no param ['\"](.*?)['\"];|needs (.*?)(?: and |; pass ))")
_INPUT = re.compile(r"input (\S+): ")
_BY_CLASS = {"in_use": "dir", "worktree": "dir", "reuse": "reuse", "link": "run_id"}


@contextmanager
def about(field: str) -> Iterator[None]:
    """A usage error in here is that field's."""
    try:
        yield
    except AgisterError as error:
        if isinstance(error, Refusal) or error.exit_code != EXIT_USAGE:
            raise
        raise Refusal(404 if isinstance(error, NoSuchRun) else 422, str(error), field) from None


def was_turned_away(record: Record) -> bool:
    """The caller is answered as the first step starts, so a later refusal is the run's outcome."""
    return record.status == "refused" and not record.steps


def refusal_of(record: Record, request: Request) -> Refusal:
    error = record.result.error
    assert error is not None
    status = 422 if error.kind in ("input", "settings") else 409
    said = scrubber_of(request).text(error.message)
    return Refusal(status, said, _field_of(error, request), kind=error.kind, run_id=record.run_id)


def _field_of(error: Error, request: Request) -> str:
    if error.kind == "input":
        return _input_at_fault(error.message, request)
    for flag, field in (("--allow-dirty", "allow_dirty"), ("--rewind", "rewind")):
        if flag in error.message:
            return field
    return _BY_CLASS.get(error.kind, "workflow")


def _input_at_fault(said: str, request: Request) -> str:
    if said.startswith("--agent"):
        return "agents"
    if found := _PARAM.match(said):
        return f"params.{found[1] or found[2] or ''}"
    # An input need not have its param's name, but then the message quotes what was given.
    named = [name for name in _INPUT.findall(said) if name in request.params]
    given = ((name, value) for name, value in request.params.items() if isinstance(value, str))
    named += [name for name, value in given if repr(value[:200]) in said]
    return f"params.{named[0]}" if named else "params"
