"""Make one error from another, without losing its fixes, its field or its limit."""

from agister.common.errors import AgisterError, RunError, message_for
from agister.common.vocabulary import ErrorClass
from agister.record.journal import storage_error


def as_run_error(error: RunError | OSError) -> RunError:
    """Count an OSError that nothing else explained as a failure to write the run's folder."""
    return storage_error(error) if isinstance(error, OSError) else error


def without_flags(error: AgisterError) -> str:
    """Word an error for a text that every front end shows, less the fixes that need an option."""
    return message_for(error.cause, error.fixes, {})


def restated(
    error: AgisterError,
    *,
    kind: ErrorClass | None = None,
    prefix: str = "",
    step: str | None = None,
    field: str | None = None,
) -> RunError:
    """Return a copy with another class, step or field, or with `prefix` before its cause."""
    own_kind, limit = (error.kind, error.limit) if isinstance(error, RunError) else ("input", None)
    return RunError(
        kind or own_kind,
        prefix + error.cause,
        *error.fixes,
        field=field or error.field,
        limit=limit,
        step=step,
    )
