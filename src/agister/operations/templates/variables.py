"""Find a template's `{{variables}}`, put values in, and notice those that are mistyped."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import combinations, islice
from typing import Any

from agister.common.errors import AgisterError
from agister.common.files import MIB
from agister.common.text import listing, shorten, suggest
from agister.operations.templates.model import TemplateProblem

_VARIABLE = re.compile(r"\{\{ *([A-Za-z_][A-Za-z0-9_-]*) *\}\}")
_MAX_ADDED = 16 * MIB
_MALFORMED = re.compile(r"\{\{[^{}\n]{0,40}\}{0,2}|\{ *[A-Za-z_][A-Za-z0-9_-]{0,40} *\}\}")
_NUMBERING = re.compile(r"\d+|[_-][a-z]$")  # file1 and file2, or file_a and file_b
_MAX_COMPARED = 100


def variable_uses(value: Any) -> Counter[str]:
    """Count the uses of each variable, in the order of first use. Keys hold none."""
    uses: Counter[str] = Counter()
    _map_texts(value, lambda text: uses.update(_VARIABLE.findall(text)))
    return uses


def filled(value: Any, values: Mapping[str, str]) -> Any:
    """Put the values in, in one pass, so that nothing in a value is taken for a variable."""
    uses = variable_uses(value)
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
    return _map_texts(value, lambda text: _VARIABLE.sub(lambda match: values[match[1]], text))


def _map_texts(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, dict):
        return {key: _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def variable_slips(set_up: dict[str, Any]) -> Iterator[TemplateProblem]:
    """Yield what was probably meant to be a variable, or to be the same one as another."""
    first_field: dict[str, str] = {}
    for field, text, is_key in _texts(set_up):
        if is_key:
            if found := _VARIABLE.search(text):
                message = f"{shorten(found[0], 60)} is in a name, where no value is put in"
                yield _slip(field, message, "write the name itself")
            continue
        for name in _VARIABLE.findall(text):
            first_field.setdefault(name, field)
        if found := _MALFORMED.search(_VARIABLE.sub("\n", text)):
            fix = "write a variable like {{my_topic}}: a letter, then letters, digits, _ or -"
            yield _slip(field, f"{found[0]!r} is no variable, so it is sent as it stands", fix)
    for first, second in combinations(islice(first_field, _MAX_COMPARED), 2):
        if _is_misspelling(first, second):
            names = " and ".join(f"{{{{{shorten(name, 60)}}}}}" for name in (first, second))
            message = f"{names} are two variables, and each is asked for"
            yield _slip(first_field[second], message, "if they are one, spell them alike")


def _slip(field: str, message: str, fix: str) -> TemplateProblem:
    return TemplateProblem(field=field, message=message, fix=fix, stops_run=False)


def _texts(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str, bool]]:
    """Yield each text with the field that holds it, and whether it is a key."""
    if isinstance(value, dict):
        for key, item in value.items():
            inner = (*path, key)[:2]
            yield ".".join(inner), key, True
            yield from _texts(item, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, path)
    elif isinstance(value, str):
        yield ".".join(path), value, False


def _is_misspelling(first: str, second: str) -> bool:
    """Tell whether they differ only in case and dashes, in one letter, or by two swapped ones."""
    a, b = (name.lower().replace("-", "_") for name in (first, second))
    if a == b:
        return True
    if min(len(a), len(b)) < 3 or _NUMBERING.sub("", a) == _NUMBERING.sub("", b):
        return False
    for _ in range(2):  # drop what they share at the start, then at the end
        differing = (n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
        shared = next(differing, min(len(a), len(b)))
        a, b = a[shared:][::-1], b[shared:][::-1]
    return max(len(a), len(b)) == 1 or (len(a) == 2 and a == b[::-1])
