"""The work and memory that expressions may use. They are counted, so every machine agrees."""

from typing import Any

from agister.common.files import MIB
from agister.common.sizes import MAX_REQUEST, measure

# docs/limits.md states each of these.
MOST_STEPS = 10_000_000
MOST_ROUNDS = 1_000_000
MOST_MEMORY = 256 * MIB
MOST_RESULT_ITEMS = 2_000_000

# How much takes about as long as one step, which is one operator, field or call.
CHARACTERS_A_STEP = 256
COPIES_A_STEP = 16
_VISITS_A_STEP = 2
_BYTES_A_STEP = 512

_FIX = "do less in it, or do the work in a command step"


class OverLimit(ValueError):
    def __init__(self, what: str, limit: str) -> None:
        super().__init__(f"{what} is over the limit of {limit}; {_FIX}")


def text_memory(text: str | bytes) -> int:
    return len(text) * (1 if text.isascii() else 4)


class Allowance:
    """Each operation pays before it starts, so that none begins which could not soon end."""

    def __init__(self) -> None:
        self.memory = 0
        self._steps = 0.0
        self._rounds = 0

    def spend(self, steps: float) -> None:
        self._steps += steps
        if self._steps > MOST_STEPS:
            raise OverLimit("its work", f"{MOST_STEPS:,} steps")

    def loop(self, rounds: int, steps_each: float) -> None:
        self._rounds += rounds
        if self._rounds > MOST_ROUNDS:
            raise OverLimit("what its comprehensions go through", f"{MOST_ROUNDS:,} items")
        self.spend(rounds * steps_each)

    def allocate(self, size: int) -> None:
        self.memory += size
        if self.memory > MOST_MEMORY:
            raise OverLimit("the memory that it needs", f"{MOST_MEMORY // MIB} MiB")
        self.spend(size / _BYTES_A_STEP)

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
        items, characters = measure(value, MOST_RESULT_ITEMS)
        if items > MOST_RESULT_ITEMS:
            raise OverLimit("a value that it goes through", f"{MOST_RESULT_ITEMS:,} items")
        self.spend(2 + items / _VISITS_A_STEP + characters / CHARACTERS_A_STEP)
        return items, characters


def check_result(value: Any) -> None:
    """A part that is there many times takes no memory now, but does when it is recorded."""
    items, characters = measure(value, MOST_RESULT_ITEMS)
    if items > MOST_RESULT_ITEMS:
        raise OverLimit("its value", f"{MOST_RESULT_ITEMS:,} items")
    check_length(characters)


def check_length(characters: int) -> None:
    if characters > MAX_REQUEST:
        raise OverLimit("its value", f"{MAX_REQUEST // MIB} MiB of text")
