"""The functions, text methods and f-strings of expressions, each paid for before it runs."""

import re
from collections.abc import Callable, Sized
from functools import partial
from itertools import chain
from typing import Any

from agister.plan.expressions.allowance import (
    CHARACTERS_A_STEP,
    COPIES_A_STEP,
    Allowance,
    OverLimit,
    text_memory,
)
from agister.plan.expressions.operators import (
    LISTS,
    MOST_REPEATED,
    checked_number,
    memory_of,
    pay_for_printing,
    pay_for_search,
)

_LINE_ENDS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_PIECE = 80  # the memory of a short text in a list


def _range(allowance: Allowance, *bounds: int) -> list[int]:
    numbers = range(*bounds)
    if numbers[MOST_REPEATED:]:
        raise OverLimit("range", f"{MOST_REPEATED:,} items")
    digits = max(map(int.bit_length, bounds)) // 7
    allowance.spend(2 + (digits / 32) ** 2 + len(numbers) / COPIES_A_STEP)
    allowance.allocate(64 + len(numbers) * (40 + digits))
    return list(numbers)


def _items(allowance: Allowance, given: Any) -> Any:
    """What iterating gives, as a list: the characters of a text, or the keys of a map."""
    if isinstance(given, LISTS) or not isinstance(given, Sized):
        return given
    allowance.allocate(len(given) * (_PIECE if isinstance(given, str) else 8))
    return list(given)  # type: ignore[call-overload]


def _truth(apply: Callable[[Any], bool], allowance: Allowance, given: Any) -> bool:
    if isinstance(given, Sized):
        allowance.spend(len(given) / (4 if isinstance(given, str) else COPIES_A_STEP))
    return apply(given)


def _extreme(apply: Callable[..., Any], allowance: Allowance, *given: Any, **options: Any) -> Any:
    if len(given) == 1:
        given = (_items(allowance, given[0]),)
    allowance.visit(given)
    return apply(*given, **options)


def _sorted(allowance: Allowance, given: Any, /, **options: Any) -> list[Any]:
    given = _items(allowance, given)
    items, characters = allowance.visit(given)
    passes = items.bit_length()
    allowance.spend(passes * (items / 8 + characters / CHARACTERS_A_STEP))
    allowance.allocate(64 + memory_of(given) if isinstance(given, LISTS) else 0)
    return sorted(given, **options)


def _sum(allowance: Allowance, given: Any, /, start: Any = 0) -> Any:
    given = _items(allowance, given)
    if not isinstance(start, LISTS):
        allowance.visit(given)
        if isinstance(start, int):  # each addition copies it
            allowance.spend(len(given) * start.bit_length() / 4096)
        return checked_number(sum(given, start))
    # Python's own sum copies all that it has for each list that it adds.
    allowance.spend(len(given))
    kind = list if isinstance(start, list) else tuple
    for item in given:
        if not isinstance(item, kind):
            raise TypeError(f"sum cannot add a {type(item).__name__} to a {kind.__name__}")
    allowance.allocate(64 + memory_of(start) + sum(map(memory_of, given)))
    return kind(chain(start, chain.from_iterable(given)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "len": lambda allowance, given: len(given),
    "any": partial(_truth, any),
    "all": partial(_truth, all),
    "min": partial(_extreme, min),
    "max": partial(_extreme, max),
    "sum": _sum,
    "sorted": _sorted,
    "range": _range,
}


def call_method(allowance: Allowance, text: str, name: str, /, *given: Any, **options: Any) -> Any:
    """An argument of the wrong type is left for the method itself to refuse."""
    first = given[0] if given else options.get("sep")
    allowance.spend(3)
    if name in ("startswith", "endswith"):
        pay = allowance.visit if isinstance(first, tuple) else partial(_pay_for_prefix, allowance)
        pay(first)
    elif name == "join":
        given = tuple(_items(allowance, each) for each in given)
        items, characters = allowance.visit(given)
        allowance.allocate(64 + 4 * (characters + items * len(text)))
    elif name == "replace":
        _pay_for_replacing(allowance, text, *given[:3], **options)
    elif name in ("split", "splitlines"):
        _pay_for_splitting(allowance, text, name, first, (*given[1:], options.get("maxsplit"))[0])
    else:
        # Case is slow outside ASCII, and strip looks each character up among those given.
        slowness = 4 + len(first) / 16 if isinstance(first, str) else 1 if text.isascii() else 16
        allowance.spend(len(text) * slowness / CHARACTERS_A_STEP)
        allowance.allocate(64 + text_memory(text))
    return getattr(text, name)(*given, **options)


def _pay_for_prefix(allowance: Allowance, prefix: Any) -> None:
    if isinstance(prefix, str):
        allowance.spend(len(prefix) / CHARACTERS_A_STEP)


def _pay_for_replacing(
    allowance: Allowance, text: str, old: Any = None, new: Any = None, count: Any = -1
) -> None:
    if isinstance(old, str) and isinstance(new, str):
        pay_for_search(allowance, text, old)
        pay_for_search(allowance, text, old)  # once here, to count, and once to replace
        found = _at_most(text.count(old), count)
        allowance.spend(found / COPIES_A_STEP)
        width = 1 if text.isascii() and new.isascii() else 4
        allowance.allocate(64 + width * (len(text) + found * (len(new) - len(old))))


def _pay_for_splitting(allowance: Allowance, text: str, name: str, mark: Any, most: Any) -> None:
    pay_for_search(allowance, text, mark)
    allowance.spend(len(text) / 32)
    if name == "splitlines":
        cuts = sum(map(text.count, _LINE_ENDS))
    elif isinstance(mark, str):
        cuts = _at_most(text.count(mark), most)
    else:
        cuts = _at_most(len(text) // 8, most)  # a word of one letter is shared, and takes less
    allowance.allocate(64 + text_memory(text) + _PIECE * cuts)


def _at_most(found: int, most: Any) -> int:
    return min(found, most) if isinstance(most, int) and most >= 0 else found


def formatted(allowance: Allowance, value: Any, form: str) -> str:
    """One `{value:form}` of an f-string."""
    allowance.spend(len(form))
    padding = sum(map(int, re.findall(r"\d+", form))) if form else 0
    if padding or not isinstance(value, int | float) or abs(value) > 1e18:
        pay_for_printing(allowance, value, padding)
    if len(text := format(value, form)) > MOST_REPEATED:
        raise OverLimit("a part of an f-string", f"{MOST_REPEATED:,} characters")
    return text
