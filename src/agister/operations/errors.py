"""Say which field of a request an error is about, and word errors for a front end."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from msgspec import UNSET, structs

from agister.common.errors import AgisterError, OptionNames
from agister.common.exit_codes import EXIT_USAGE
from agister.common.vocabulary import ErrorCategory
from agister.record.errors import message_of
from agister.record.model import Error
from agister.record.store import NoSuchRun

# The fields of a request that are not named as the option is.
_FIELD_OF_OPTION = {
    "agent": "agents",
    "council": "council_id",
    "max_calls": "guardrails.max_calls",
    "max_cost": "max_cost_usd",
    "max_rounds": "guardrails.max_rounds",
    "output": "outputs",
    "param": "params",
    "tag": "tags",
}


class StartRefused(AgisterError):
    """A request started nothing. `run_id` is the run that was refused, or that is in the way."""

    category = "conflict"
    kind: str | None = None
    run_id: str | None = None


@contextmanager
def blaming(field: str, category: ErrorCategory = "invalid") -> Iterator[None]:
    """Give a usage error from the block this field and category. A missing run stays not found."""
    try:
        yield
    except AgisterError as error:
        if error.exit_code == EXIT_USAGE:
            error.field = field
            error.category = "not_found" if isinstance(error, NoSuchRun) else category
        raise


def option_names(fields: Iterable[str]) -> OptionNames:
    """Return what advice should call each option, for a front end that takes these fields."""
    own = {field: field for field in fields}
    renamed = {o: field for o, field in _FIELD_OF_OPTION.items() if field.split(".")[0] in own}
    return {option: f"`{field}`" for option, field in (own | renamed).items()}


def reworded(error: Error | None, names: OptionNames) -> Error | None:
    """Return a stored error with only the advice and the field that such a front end has."""
    if error is None:
        return None
    has_field = (error.field or "").split(".")[0] in names
    field = error.field if has_field else UNSET
    return structs.replace(error, message=message_of(error, names), fixes=UNSET, field=field)
