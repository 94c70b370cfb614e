"""`{{variables}}` in the texts of a JSON value. The keys of a map hold none."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from agister.common.errors import AgisterError
from agister.common.files import MIB
from agister.common.text import listing, shorten, suggest

_VARIABLE = re.compile(r"\{\{ *([A-Za-z_][A-Za-z0-9_-]*) *\}\}")
_MOST_ADDED = 16 * MIB


def uses_in(value: Any) -> Counter[str]:
    """How often each variable is used, in the order of first use."""
    uses: Counter[str] = Counter()
    _map_texts(value, lambda text: uses.update(_VARIABLE.findall(text)))
    return uses


def filled(value: Any, given: Mapping[str, str]) -> Any:
    """In one pass, so what a value holds is never taken for a variable."""
    _check(uses_in(value), given)
    return _map_texts(value, lambda text: _VARIABLE.sub(lambda found: given[found[1]], text))


def _check(uses: Counter[str], given: Mapping[str, str]) -> None:
    if missing := [name for name in uses if name not in given]:
        said = f"the template needs a value for {listing(missing)}; give it under variables"
        raise AgisterError(said, field=f"variables.{missing[0]}")
    for name in given:
        if name not in uses:
            fix = suggest(shorten(name, 60), uses) if uses else "it takes none"
            said = f"the template has no variable {shorten(name, 60)!r}; {fix}"
            raise AgisterError(said, field=f"variables.{name}")
    if sum(len(given[name]) * times for name, times in uses.items()) > _MOST_ADDED:
        raise AgisterError("the values would add over 16 MiB; give shorter ones", field="variables")


def _map_texts(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return {key: _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
