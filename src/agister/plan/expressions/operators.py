"""The operators of expressions: Python's own, each paid for before it runs."""

import ast
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any

from agister.common.size_limits import MAX_INPUT
from agister.plan.expressions.allowance import (
    CHARACTERS_PER_STEP,
    COPIES_PER_STEP,
    Allowance,
    OverLimit,
    text_memory,
)

Operator = Callable[[Allowance, Any, Any], Any]

MAX_REPEATED = 100_000
TEXTS, LISTS = (str, bytes), (list, tuple)
_SEQUENCES, _CONTAINERS = (*TEXTS, *LISTS), (*LISTS, dict)
_MAX_BITS = 14_284  # Python prints no number of over 4,300 digits
_MAX_POWER_BITS = 10_000
_MAX_ALIKE_KEYS = 64
_SHORT = 256  # a text of this length is compared within the step that the operator costs


def memory_of(sequence: Any) -> int:
    """Return the bytes that a shallow copy needs."""
    return text_memory(sequence) if isinstance(sequence, TEXTS) else 8 * len(sequence)


def checked_number(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > _MAX_BITS:
        raise OverLimit("a number in it", "4,300 digits")
    return value


def _arithmetic(apply: Callable[[Any, Any], Any]) -> Operator:
    def paid(allowance: Allowance, left: Any, right: Any) -> Any:
        result = apply(left, right)
        if isinstance(left, int) and isinstance(right, int):
            bits = left.bit_length() + right.bit_length()
            bits += result.bit_length() if isinstance(result, int) else 0
            if bits > 256:
                checked_number(result)
                allowance.allocate(bits // 7)
                allowance.spend((bits / 512) ** 2)
        return result

    return paid


_plus, _times, _remainder, _either, _raised, _shifted = map(
    _arithmetic,
    (operator.add, operator.mul, operator.mod, operator.or_, operator.pow, operator.lshift),
)


def _add(allowance: Allowance, left: Any, right: Any) -> Any:
    if not (isinstance(left, _SEQUENCES) and isinstance(right, _SEQUENCES)):
        return _plus(allowance, left, right)
    if len(left) + len(right) > MAX_INPUT:
        raise OverLimit("the sum", "16 MiB")
    width = max(memory_of(left) // (len(left) or 1), memory_of(right) // (len(right) or 1))
    allowance.allocate(64 + width * (len(left) + len(right)))
    return left + right  # type: ignore[operator]


def _multiply(allowance: Allowance, left: Any, right: Any) -> Any:
    for sequence, times in ((left, right), (right, left)):
        if isinstance(sequence, _SEQUENCES) and isinstance(times, int):
            if len(sequence) * times > MAX_REPEATED:
                raise OverLimit("what * repeats", f"{MAX_REPEATED:,} items or characters")
            allowance.allocate(64 + memory_of(sequence) * max(times, 0))
    return _times(allowance, left, right)


def _power(allowance: Allowance, base: Any, exponent: Any) -> Any:
    is_whole = isinstance(base, int) and isinstance(exponent, int)
    if is_whole and base.bit_length() * exponent > _MAX_POWER_BITS:
        raise OverLimit("the power is too large: it", f"{_MAX_POWER_BITS:,} bits")
    if is_whole:
        allowance.spend(exponent.bit_length() / 16)
    return _raised(allowance, base, exponent)


def _shift(allowance: Allowance, number: Any, places: Any) -> Any:
    if isinstance(places, int) and places > _MAX_BITS:
        raise OverLimit("a number in it", "4,300 digits")
    return _shifted(allowance, number, places)


def pay_for_printing(allowance: Allowance, value: Any, padding: int = 0, times: int = 1) -> None:
    """Pay for turning a value into text. `padding` is what widths and precisions may add."""
    if isinstance(value, str):
        allowance.allocate(64 + 4 * (padding + times * len(value)))
        return
    items, characters = allowance.visit(value)
    # A float may have 300 digits, an escape ten characters, and a long number is slow to print.
    allowance.allocate(64 + 4 * padding + times * (32 * items + 16 * characters))
    allowance.spend(times * (2 * items + characters / 8))


def _modulo(allowance: Allowance, left: Any, right: Any) -> Any:
    if not isinstance(left, TEXTS):
        return _remainder(allowance, left, right)
    form = left if isinstance(left, str) else left.decode("latin-1")
    allowance.spend(len(form) / 8 + 4 * (form.count("%") + form.count(")")))
    start = "[%)]" if "%(" in form else "%"
    sizes = re.findall(rf"{start}[-+ #*0]*+(\d*+)\.?(\d*+)", form)
    padding = len(form) + sum(int(size or 0) for size in chain.from_iterable(sizes))
    if "*" in form and isinstance(right, tuple):
        allowance.spend(len(right))
        is_starred = re.search(r"%[-+ #0-9.]*+\*", form)
        padding += sum(abs(item) for item in right if is_starred and isinstance(item, int))
    pay_for_printing(allowance, right, padding, max(form.count("%("), 1))
    return left % right


def map_of(allowance: Allowance, pairs: Iterable[Any]) -> dict[Any, Any]:
    result: dict[Any, Any] = {}
    alike: Counter[int] = Counter()
    allowance.allocate(256)
    for key, value in pairs:
        allowance.allocate(64)
        allowance.spend(1)
        pay_for_key(allowance, key)
        if not isinstance(key, str) and key not in result:
            alike[hash(key)] += 1  # a map of such keys takes quadratic time
            if alike[hash(key)] > _MAX_ALIKE_KEYS:
                raise OverLimit("a map", f"{_MAX_ALIKE_KEYS} keys with one hash")
        result[key] = value
    return result


def pay_for_key(allowance: Allowance, key: Any) -> None:
    if isinstance(key, str):
        allowance.spend(1 + len(key) / CHARACTERS_PER_STEP)
    else:
        allowance.visit(key)


def _merge(allowance: Allowance, left: Any, right: Any) -> Any:
    if isinstance(left, dict) and isinstance(right, dict):
        return map_of(allowance, chain(left.items(), right.items()))
    return _either(allowance, left, right)


def _comparison(apply: Callable[[Any, Any], Any]) -> Operator:
    def paid(allowance: Allowance, left: Any, right: Any) -> Any:
        if isinstance(left, TEXTS):
            if len(left) > _SHORT and isinstance(right, TEXTS):
                allowance.spend(min(len(left), len(right)) / CHARACTERS_PER_STEP)
        elif isinstance(left, _CONTAINERS) and isinstance(right, _CONTAINERS):
            allowance.visit(min(left, right, key=len))
        return apply(left, right)

    return paid


def pay_for_search(allowance: Allowance, text: str | bytes, part: Any) -> None:
    length = len(part) if isinstance(part, TEXTS) else 0
    # Python's search is linear only in a long text.
    slowness = 2 + min(length, 100) / 8 if len(text) < 30_000 else 2
    allowance.spend((len(text) * slowness + length) / CHARACTERS_PER_STEP)


def _is_in(allowance: Allowance, item: Any, container: Any) -> bool:
    if isinstance(container, TEXTS):
        pay_for_search(allowance, container, item)
    elif isinstance(container, Mapping):
        pay_for_key(allowance, item)
    elif isinstance(container, LISTS):
        items, characters = (1, len(item)) if isinstance(item, str) else allowance.visit(item)
        allowance.spend(len(container) * (items + characters / _SHORT) / COPIES_PER_STEP)
    return item in container


BINARY: dict[type[ast.AST], Operator] = {
    ast.Add: _add,
    ast.Sub: _arithmetic(operator.sub),
    ast.Mult: _multiply,
    ast.Div: _arithmetic(operator.truediv),
    ast.FloorDiv: _arithmetic(operator.floordiv),
    ast.Mod: _modulo,
    ast.Pow: _power,
    ast.LShift: _shift,
    ast.RShift: _arithmetic(operator.rshift),
    ast.BitAnd: _arithmetic(operator.and_),
    ast.BitXor: _arithmetic(operator.xor),
    ast.BitOr: _merge,
    ast.Eq: _comparison(operator.eq),
    ast.NotEq: _comparison(operator.ne),
    ast.Lt: _comparison(operator.lt),
    ast.LtE: _comparison(operator.le),
    ast.Gt: _comparison(operator.gt),
    ast.GtE: _comparison(operator.ge),
    ast.In: _is_in,
    ast.NotIn: lambda allowance, item, container: not _is_in(allowance, item, container),
    ast.Is: lambda allowance, left, right: left is right,
    ast.IsNot: lambda allowance, left, right: left is not right,
}
UNARY: dict[type[ast.AST], Callable[[Any], Any]] = {
    ast.Not: operator.not_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}
