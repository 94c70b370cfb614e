"""Find and fill the `{{variables}}` in the texts of a JSON value. Keys hold none."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from agister.common.errors import AgisterError
from agister.common.files import MIB
from agister.common.text import listing, shorten, suggest

_VARIABLE = re.compile(r"\{\{ *([A-Za-z_][A-Za-z0-9_-]*) *\}\}")
_MAX_ADDED = 16 * MIB


def uses_in(value: Any) -> Counter[str]:
    """Count the uses of each variable, in the order of first use."""
    uses: Counter[str] = Counter()
    _map_texts(value, lambda text: uses.update(_VARIABLE.findall(text)))
    return uses


def filled(value: Any, values: Mapping[str, str]) -> Any:
    """Put the values in, in one pass, so that nothing in a value is taken for a variable."""
    _check(uses_in(value), values)
    return _map_texts(value, lambda text: _VARIABLE.sub(lambda match: values[match[1]], text))


def _check(uses: Counter[str], values: Mapping[str, str]) -> None:
    if missing := [name for name in uses if name not in values]:
        message = f"the template needs a value for {listing(missing)}; give it under variables"
        raise AgisterError(message, field=f"variables.{missing[0]}")
    for name in values:
        if name not in uses:
            fix = suggest(shorten(name, 60), uses) if uses else "it takes none"
            message = f"the template has no variable {shorten(name, 60)!r}; {fix}"
            raise AgisterError(message, field=f"variables.{name}")
    if sum(len(values[name]) * times for name, times in uses.items()) > _MAX_ADDED:
        raise AgisterError("the values would add over 16 MiB; give shorter ones", field="variables")


def _map_texts(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return {key: _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
