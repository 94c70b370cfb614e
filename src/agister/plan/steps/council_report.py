"""Check `report` and `depth` in a council step's `with`."""

from collections.abc import Mapping
from typing import Any

from agister.common.text import shorten
from agister.plan.cursor import Cursor
from agister.record.council import DEPTHS

REPORT_FIELDS = ("report", "depth")
_SWITCH = {"true": True, "false": False}


def check_report_fields(here: Cursor, params: Mapping[str, Any]) -> None:
    """Check those that hold no expression. The others are checked when the step runs."""
    for field in REPORT_FIELDS:
        if field in params and "${" not in str(params[field]):
            try:
                report_value(field, params[field])
            except ValueError as error:
                here.at(field).refuse(str(error))


def report_value(field: str, value: Any) -> bool | str:
    """Return the field's value. Raises ValueError, which says what to write, if it is not one."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if field == "report" and text in _SWITCH:  # a param from the command line is text
        return _SWITCH[text]
    if field == "depth" and text in DEPTHS:
        return text
    choices = ", ".join(_SWITCH if field == "report" else DEPTHS)
    raise ValueError(f"cannot be {shorten(text, 60)!r}; write one of {choices}")
