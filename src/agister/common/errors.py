"""Expected failures. An error carries its cause and its fixes as data, for any front end."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import get_args

from msgspec import Struct

from agister.common.exit_codes import EXIT_CODES, EXIT_USAGE
from agister.common.vocabulary import (
    ErrorCategory,
    ErrorClass,
    InterruptedClass,
    RefusedClass,
    Status,
)

# What a front end calls each option that it has, such as {"allow_dirty": "`allow_dirty`"}.
OptionNames = Mapping[str, str]

_EXIT_CODES: dict[ErrorCategory, int] = {
    "invalid": EXIT_USAGE,
    "not_found": EXIT_USAGE,
    "forbidden": EXIT_USAGE,
    "conflict": EXIT_CODES["refused"],
    "failed": EXIT_CODES["failed"],
}


class Fix(Struct, frozen=True, omit_defaults=True):
    """One way to mend an error.

    If it needs an option, `text` has `{option}` in place of the option's name, and `option` is the
    flag without its dashes: `Fix("pass {option} if it is meant", "allow_dirty")`.
    """

    text: str
    option: str | None = None

    def worded(self, names: OptionNames | None) -> str | None:
        """Return the fix for a front end with those options, or None if it lacks this one."""
        if self.option is None:
            return self.text
        name = f"--{self.option.replace('_', '-')}" if names is None else names.get(self.option)
        return None if name is None else self.text.replace("{option}", name)


class Limit(Struct, frozen=True):
    """The limit that stopped a run or a step."""

    scope: str  # run, workflow, council, step or home
    name: str  # timeout, max_cost_usd, max_calls or capacity
    value: float  # seconds, dollars, calls or turns


def message_for(cause: str, fixes: Iterable[Fix], names: OptionNames | None = None) -> str:
    """Join a cause and the fixes that a front end can follow. No `names` is the command line."""
    advice = ", or ".join(filter(None, (fix.worded(names) for fix in fixes)))
    return f"{cause}; {advice}" if advice else cause


class AgisterError(Exception):
    """A failure that is no bug. `str()` gives its cause and fixes in the command line's words.

    `fixes` are alternatives. `field` is the part of the request at fault, such as `params.brief`.
    """

    category: ErrorCategory = "invalid"
    field: str | None = None

    def __init__(
        self,
        cause: str = "",
        *fixes: str | Fix,
        field: str | None = None,
        category: ErrorCategory | None = None,
    ) -> None:
        self.cause = cause
        self.fixes = [Fix(fix) if isinstance(fix, str) else fix for fix in fixes]
        self.field = field or self.field
        self.category = category or self.category
        super().__init__(message_for(cause, self.fixes))

    @cached_property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.category]


class RunError(AgisterError):
    """Ends a step or a run. `kind` is the record's `error.class`."""

    def __init__(
        self,
        kind: ErrorClass,
        cause: str,
        *fixes: str | Fix,
        field: str | None = None,
        limit: Limit | None = None,
        step: str | None = None,
        unknown: int = 0,
    ) -> None:
        super().__init__(cause, *fixes, field=field, category=category_of(kind))
        self.kind = kind
        self.limit = limit
        self.step = step
        self.unknown = unknown
        self.status = status_of(kind)
        self.exit_code = EXIT_CODES[self.status]


class BadValue(ValueError):
    """A text or a file that cannot be used. The caller adds which one it is."""

    def __init__(self, cause: str, fix: str, line: int | None = None) -> None:
        super().__init__(f"{cause} (see line {line}); {fix}" if line else f"{cause}; {fix}")
        self.cause, self.fix, self.line = cause, fix, line


def status_of(kind: str) -> Status:
    """Return the status of a run that ends with an error of that class."""
    if kind in get_args(InterruptedClass):
        return "interrupted"
    if kind in get_args(RefusedClass):
        return "refused"
    return "lost" if kind == "lost" else "failed"


def category_of(kind: str) -> ErrorCategory:
    """Return the category of an error of that class."""
    if kind in ("input", "settings"):
        return "invalid"
    return "conflict" if status_of(kind) == "refused" else "failed"


def reason(error: OSError) -> str:
    """Put an OS error in words, without its number."""
    words = (error.strerror or str(error)).lower()
    return f"{words}: {error.filename}" if error.filename else words


def path_trouble(error: OSError) -> str:
    return f"{reason(error)}; check that path and its permissions"
