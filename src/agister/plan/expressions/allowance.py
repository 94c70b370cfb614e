"""Limit the work and memory of expressions. Both are counted, so all machines agree."""

from typing import Any

from agister.common.files import MIB
from agister.common.size_limits import MAX_REQUEST, measure

# The docs state each of these.
MAX_STEPS = 10_000_000
MAX_ROUNDS = 1_000_000
MAX_MEMORY = 256 * MIB
MAX_RESULT_ITEMS = 2_000_000

# The amounts of work that take about as long as one step: one operator, field or call.
CHARACTERS_PER_STEP = 256
COPIES_PER_STEP = 16
_VISITS_PER_STEP = 2
_BYTES_PER_STEP = 512

_FIX = "do less in it, or do the work in a command step"


class OverLimit(ValueError):
    def __init__(self, what: str, limit: str) -> None:
        super().__init__(f"{what} is over the limit of {limit}; {_FIX}")


def text_memory(text: str | bytes) -> int:
    return len(text) * (1 if text.isascii() else 4)


class Allowance:
    """What expressions have used. An operation is charged first, so a long one never starts."""

    def __init__(self) -> None:
        self.memory = 0
        self._steps = 0.0
        self._rounds = 0

    def spend(self, steps: float) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise OverLimit("its work", f"{MAX_STEPS:,} steps")

    def loop(self, rounds: int, steps_each: float) -> None:
        self._rounds += rounds
        if self._rounds > MAX_ROUNDS:
            raise OverLimit("what its comprehensions go through", f"{MAX_ROUNDS:,} items")
        self.spend(rounds * steps_each)

    def allocate(self, size: int) -> None:
        self.memory += size
        if self.memory > MAX_MEMORY:
            raise OverLimit("the memory that it needs", f"{MAX_MEMORY // MIB} MiB")
        self.spend(size / _BYTES_PER_STEP)

    def release(self, held: int, result: Any) -> None:
        """Give back what was allocated since `memory` was `held`, unless `result` may hold it."""
        if isinstance(result, str):
            self.memory = min(self.memory, held + 64 + text_memory(result))
        elif result is None or isinstance(result, float | bool):
            self.memory = held
        elif isinstance(result, int):
            self.memory = min(self.memory, held + result.bit_length() // 7)

    def visit(self, value: Any) -> tuple[int, int]:
        """Pay for going through all of a value. Returns its items and its characters."""
        items, characters = measure(value, MAX_RESULT_ITEMS)
        if items > MAX_RESULT_ITEMS:
            raise OverLimit("a value that it goes through", f"{MAX_RESULT_ITEMS:,} items")
        self.spend(2 + items / _VISITS_PER_STEP + characters / CHARACTERS_PER_STEP)
        return items, characters


def check_result(value: Any) -> None:
    """Refuse a value that is too large to record, counting a shared part each time."""
    items, characters = measure(value, MAX_RESULT_ITEMS)
    if items > MAX_RESULT_ITEMS:
        raise OverLimit("its value", f"{MAX_RESULT_ITEMS:,} items")
    check_length(characters)


def check_length(characters: int) -> None:
    if characters > MAX_REQUEST:
        raise OverLimit("its value", f"{MAX_REQUEST // MIB} MiB of text")
