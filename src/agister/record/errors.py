"""Turn an error into its stored form, and read the data of a stored one."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, cast

from msgspec import UNSET, structs

from agister.common.durations import parse_duration
from agister.common.errors import Fix, Limit, OptionNames, RunError, message_for
from agister.common.vocabulary import ErrorClass
from agister.record.model import Error

_QUOTE_PROGRAMS = ("provider", "auth", "capacity", "command", "verification")  # flags are theirs
_OLDER_LIMITS: tuple[tuple[str, str, Callable[[str], float]], ...] = (
    ("timeout", r"timeout of (\w[\w.]*);", parse_duration),
    ("max_calls", r"limit of (\d+) call", int),
    ("max_cost_usd", r"of its \$([\d.e+-]+) limit", float),
)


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
    stored = Error(
        error.kind,
        str(error),
        error.step,
        error.unknown,
        cause=error.cause,
        fixes=error.fixes or UNSET,
        field=error.field or UNSET,
        limit=error.limit or UNSET,
    )
    return redacted_error(stored, redact)


def redacted_error(error: Error, redact: Callable[[str], str]) -> Error:
    """Apply `redact` to every free text of a stored error."""
    fixes = error.fixes and [Fix(redact(fix.text), fix.option) for fix in error.fixes]
    cause, field = error.cause and redact(error.cause), error.field and redact(error.field)
    return structs.replace(
        error, message=redact(error.message), cause=cause, fixes=fixes, field=field
    )


def message_of(error: Error, names: OptionNames | None = None) -> str:
    """Word a stored error for a front end with those options. No `names` is the command line."""
    return error.message if names is None else details_of(error).message(names)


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


def is_providers_limit(error: Error | None) -> bool:
    """Tell a provider's limit, which time lifts, from the service's `capacity`."""
    return error is not None and error.kind == "capacity" and not error.limit


def _read_older_message(error: Error) -> ErrorDetails:
    """Recover the data of an error that was stored as a message alone.

    This is the only code that reads Agister's own messages. They are stored, so they cannot change.
    """
    cause, _, advice = error.message.rpartition("; ")
    fixes = [_read_older_fix(text) for text in re.split(r", or | or (?=--)", advice)]
    if error.kind in _QUOTE_PROGRAMS or not cause or not any(fix.option for fix in fixes):
        cause, fixes = error.message, []
    return ErrorDetails(cause, fixes, None, _read_older_limit(error))


def _read_older_fix(text: str) -> Fix:
    """Take the last flag as the option: `--rewind never does that, so run without --reuse`."""
    flags = re.findall(r"(?<![\w-])--([a-z][a-z-]+)", re.sub(r"`[^`]*`", "", text))
    if not flags:
        return Fix(text)
    for flag in flags:
        text = text.replace(f"--{flag}", "{option}" if flag == flags[-1] else flag)
    return Fix(text, flags[-1].replace("-", "_"))


def _read_older_limit(error: Error) -> Limit | None:
    if error.kind not in ("timeout", "budget"):
        return None
    owner = re.match(r"the (run|workflow|council) ", error.message)
    scope = owner[1] if owner else "step"
    for name, pattern, parse in _OLDER_LIMITS:
        number = re.search(pattern, error.message)
        with suppress(ValueError):
            if number:
                return Limit(scope, name, parse(number[1]))
    return None
