"""The functions, text methods and f-strings of expressions, each paid for before it runs."""

import re
from collections.abc import Callable, Sized
from functools import partial
from itertools import chain
from typing import Any

from agister.plan.expressions.allowance import (
    CHARACTERS_PER_STEP,
    COPIES_PER_STEP,
    Allowance,
    OverLimit,
    text_memory,
)
from agister.plan.expressions.operators import (
    LISTS,
    MAX_REPEATED,
    checked_number,
    memory_of,
    pay_for_printing,
    pay_for_search,
)

_LINE_ENDS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_PIECE = 80  # the memory of a short text in a list


def _range(allowance: Allowance, *bounds: int) -> list[int]:
    numbers = range(*bounds)
    if numbers[MAX_REPEATED:]:
        raise OverLimit("range", f"{MAX_REPEATED:,} items")
    digits = max(map(int.bit_length, bounds)) // 7
    allowance.spend(2 + (digits / 32) ** 2 + len(numbers) / COPIES_PER_STEP)
    allowance.allocate(64 + len(numbers) * (40 + digits))
    return list(numbers)


def _items(allowance: Allowance, operand: Any) -> Any:
    """Turn a text into a list of its characters, and a map into a list of its keys."""
    if isinstance(operand, LISTS) or not isinstance(operand, Sized):
        return operand
    allowance.allocate(len(operand) * (_PIECE if isinstance(operand, str) else 8))
    return list(operand)  # type: ignore[call-overload]


def _truth(apply: Callable[[Any], bool], allowance: Allowance, operand: Any) -> bool:
    if isinstance(operand, Sized):
        allowance.spend(len(operand) / (4 if isinstance(operand, str) else COPIES_PER_STEP))
    return apply(operand)


def _extreme(apply: Callable[..., Any], allowance: Allowance, *operand: Any, **options: Any) -> Any:
    if len(operand) == 1:
        operand = (_items(allowance, operand[0]),)
    allowance.visit(operand)
    return apply(*operand, **options)


def _sorted(allowance: Allowance, operand: Any, /, **options: Any) -> list[Any]:
    operand = _items(allowance, operand)
    items, characters = allowance.visit(operand)
    passes = items.bit_length()
    allowance.spend(passes * (items / 8 + characters / CHARACTERS_PER_STEP))
    allowance.allocate(64 + memory_of(operand) if isinstance(operand, LISTS) else 0)
    return sorted(operand, **options)


def _sum(allowance: Allowance, operand: Any, /, start: Any = 0) -> Any:
    operand = _items(allowance, operand)
    if not isinstance(start, LISTS):
        allowance.visit(operand)
        if isinstance(start, int):  # each addition copies it
            allowance.spend(len(operand) * start.bit_length() / 4096)
        return checked_number(sum(operand, start))
    # Python's own sum copies all that it has for each list that it adds.
    allowance.spend(len(operand))
    kind = list if isinstance(start, list) else tuple
    for item in operand:
        if not isinstance(item, kind):
            raise TypeError(f"sum cannot add a {type(item).__name__} to a {kind.__name__}")
    allowance.allocate(64 + memory_of(start) + sum(map(memory_of, operand)))
    return kind(chain(start, chain.from_iterable(operand)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "len": lambda allowance, operand: len(operand),
    "any": partial(_truth, any),
    "all": partial(_truth, all),
    "min": partial(_extreme, min),
    "max": partial(_extreme, max),
    "sum": _sum,
    "sorted": _sorted,
    "range": _range,
}


def call_method(
    allowance: Allowance, text: str, name: str, /, *operand: Any, **options: Any
) -> Any:
    """Pay for a text method, and call it. The method itself refuses an argument's wrong type."""
    first = operand[0] if operand else options.get("sep")
    allowance.spend(3)
    if name in ("startswith", "endswith"):
        if isinstance(first, tuple):
            allowance.visit(first)
        elif isinstance(first, str):
            allowance.spend(len(first) / CHARACTERS_PER_STEP)
    elif name == "join":
        operand = tuple(_items(allowance, each) for each in operand)
        items, characters = allowance.visit(operand)
        allowance.allocate(64 + 4 * (characters + items * len(text)))
    elif name == "replace":
        _pay_for_replacing(allowance, text, *operand[:3], **options)
    elif name in ("split", "splitlines"):
        _pay_for_splitting(allowance, text, name, first, (*operand[1:], options.get("maxsplit"))[0])
    else:
        # Case is slow outside ASCII, and strip looks each character up in its argument.
        slowness = 4 + len(first) / 16 if isinstance(first, str) else 1 if text.isascii() else 16
        allowance.spend(len(text) * slowness / CHARACTERS_PER_STEP)
        allowance.allocate(64 + text_memory(text))
    return getattr(text, name)(*operand, **options)


def _pay_for_replacing(
    allowance: Allowance, text: str, old: Any = None, new: Any = None, count: Any = -1
) -> None:
    if isinstance(old, str) and isinstance(new, str):
        pay_for_search(allowance, text, old)
        pay_for_search(allowance, text, old)  # once here, to count, and once to replace
        matches = _at_most(text.count(old), count)
        allowance.spend(matches / COPIES_PER_STEP)
        width = 1 if text.isascii() and new.isascii() else 4
        allowance.allocate(64 + width * (len(text) + matches * (len(new) - len(old))))


def _pay_for_splitting(allowance: Allowance, text: str, name: str, mark: Any, limit: Any) -> None:
    pay_for_search(allowance, text, mark)
    allowance.spend(len(text) / 32)
    if name == "splitlines":
        cuts = sum(map(text.count, _LINE_ENDS))
    elif isinstance(mark, str):
        cuts = _at_most(text.count(mark), limit)
    else:
        cuts = _at_most(len(text) // 8, limit)  # a word of one letter is shared, and takes less
    allowance.allocate(64 + text_memory(text) + _PIECE * cuts)


def _at_most(matches: int, limit: Any) -> int:
    return min(matches, limit) if isinstance(limit, int) and limit >= 0 else matches


def formatted(allowance: Allowance, value: Any, form: str) -> str:
    """Format one `{value:form}` of an f-string."""
    allowance.spend(len(form))
    padding = sum(map(int, re.findall(r"\d+", form))) if form else 0
    if padding or not isinstance(value, int | float) or abs(value) > 1e18:
        pay_for_printing(allowance, value, padding)
    if len(text := format(value, form)) > MAX_REPEATED:
        raise OverLimit("a part of an f-string", f"{MAX_REPEATED:,} characters")
    return text
