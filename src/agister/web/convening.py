"""The request for a council that a caller asks for, and which field a refusal is about."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_USAGE
from agister.operations.council import council_request
from agister.record.request import Request
from agister.web.errors import Refusal

_FIELDS = {"council": "council_id", "agent": "agents"}


def convene(home: Path, directory: Path, topic: str, **given: Any) -> Request:
    """`given` are arguments of `council_request`; those that are None are left to it."""
    ask = partial(council_request, home, directory, topic)
    given = {name: value for name, value in given.items() if value is not None}
    try:
        return ask(**given)
    except AgisterError as error:
        if error.exit_code != EXIT_USAGE:
            raise
        raise Refusal(422, str(error), _at_fault(ask, given, str(error))) from None


def _at_fault(ask: Callable[..., Request], given: dict[str, Any], said: str) -> str:
    """The first field that, with those before it, is refused in the same words."""
    if _refusal(ask, {}) == said:  # with a sound topic, it is the default agent that is missing
        return "topic" if said.startswith("the topic") else "agents"
    so_far = {}
    for name, value in given.items():
        so_far[name] = value
        if _refusal(ask, so_far) == said:
            return _FIELDS.get(name, name)
    return "topic"


def _refusal(ask: Callable[..., Request], given: dict[str, Any]) -> str | None:
    try:
        ask(**given)
    except AgisterError as error:
        return str(error)
    return None
