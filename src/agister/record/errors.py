"""Turn an error into its stored form, and read the data of a stored one."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, cast

from msgspec import UNSET

from agister.common.durations import parse_duration
from agister.common.errors import Fix, Limit, OptionNames, RunError, message_for
from agister.common.vocabulary import ErrorClass
from agister.record.model import Error


class ErrorDetails(NamedTuple):
    cause: str
    fixes: list[Fix]
    field: str | None
    limit: Limit | None

    def message(self, names: OptionNames | None = None) -> str:
        """Word the error for a front end that has those options."""
        return message_for(self.cause, self.fixes, names)

    def advises(self, option: str) -> bool:
        return any(fix.option == option for fix in self.fixes)


def stored_error(error: RunError, redact: Callable[[str], str] = str) -> Error:
    fixes = [Fix(redact(fix.text), fix.option) for fix in error.fixes]
    return Error(
        error.kind,
        redact(str(error)),
        error.step,
        error.unknown,
        cause=redact(error.cause),
        fixes=fixes or UNSET,
        field=error.field or UNSET,
        limit=error.limit or UNSET,
    )


def raised_again(error: Error, step: str | None = None) -> RunError:
    """Turn a stored error back into one that can be raised."""
    cause, fixes, field, limit = details_of(error)
    kind = cast("ErrorClass", error.kind)
    return RunError(kind, cause, *fixes, field=field, limit=limit, step=step)


def details_of(error: Error) -> ErrorDetails:
    """Return the data of a stored error, whichever version wrote it."""
    if error.cause is UNSET:
        return _read_older_message(error)
    return ErrorDetails(error.cause, error.fixes or [], error.field or None, error.limit or None)


def _read_older_message(error: Error) -> ErrorDetails:
    """Recover the data of an error that was stored as a message alone.

    This is the only code that reads Agister's own messages. They are stored, so they cannot change.
    """
    cause, _, advice = error.message.rpartition("; ")
    fixes = []
    for text in re.split(r", or | or (?=--)", advice):
        flag = re.search(r"(?<![\w-])--([a-z][a-z-]+)", re.sub(r"`[^`]*`", "", text))
        if flag is None:
            fixes.append(Fix(text))
        else:
            fixes.append(Fix(text.replace(flag[0], "{option}"), flag[1].replace("-", "_")))
    if not cause or not any(fix.option for fix in fixes):
        cause, fixes = error.message, []

    limit = None
    if error.kind in ("timeout", "budget"):
        whose = re.match(r"the (run|workflow|council) ", error.message)
        scope = whose[1] if whose else "step"
        if seconds := re.search(r"timeout of (\w[\w.]*);", error.message):
            with suppress(ValueError):
                limit = Limit(scope, "timeout", parse_duration(seconds[1]))
        elif calls := re.search(r"limit of (\d+) call", error.message):
            limit = Limit(scope, "max_calls", int(calls[1]))
        elif dollars := re.search(r"of its \$([\d.e+-]+) limit", error.message):
            limit = Limit(scope, "max_cost_usd", float(dollars[1]))
    return ErrorDetails(cause, fixes, None, limit)
