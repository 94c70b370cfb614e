"""Number a council's claims, sources and so on, so that a later run gives the same numbers."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import count

from agister.common.exact_text import exact_bytes
from agister.common.files import digest, hex_of
from agister.record.events import CouncilNumbered


class Numbers:
    """Members have seen the number that a move gave, so no other thing ever gets that one.

    A number that an answer gave is free again if that answer changes: later calls have it in their
    opening message, and so in their key.
    """

    def __init__(
        self,
        earlier: Mapping[tuple[str, str], CouncilNumbered],
        record: Callable[[CouncilNumbered], None],
    ) -> None:
        self._earlier, self._record = earlier, record
        self._given: dict[tuple[str, str], int] = {}
        self._used: dict[str, set[int]] = defaultdict(set)
        self._of_moves: dict[str, set[int]] = defaultdict(set)
        for entry in earlier.values():
            if entry.by_move:  # recorded at once, as its move is put back without being made
                self._keep(entry.kind, entry.identity, entry.number, by_move=True)
                self._used[entry.kind].discard(entry.number)

    def of(self, kind: str, identity: str, *, by_move: bool, instead_of: int | None = None) -> int:
        """Return the thing's number. It takes over `instead_of`, unless a move has given that."""
        key = kind, hex_of(digest(exact_bytes(identity)))[:24]
        if key not in self._given:
            used, of_moves = self._used[kind], self._of_moves[kind]
            before = self._earlier.get(key)
            if instead_of and instead_of not in of_moves:
                number = instead_of
            elif before and before.number not in used and not by_move:
                number = before.number
            else:
                number = next(n for n in count(1) if n not in used and n not in of_moves)
            self._keep(*key, number, by_move=by_move)
        self._used[kind].add(self._given[key])
        return self._given[key]

    def _keep(self, kind: str, identity: str, number: int, *, by_move: bool) -> None:
        self._given[kind, identity] = number
        self._used[kind].add(number)
        if by_move:
            self._of_moves[kind].add(number)
        self._record(CouncilNumbered(kind, identity, number, by_move))
