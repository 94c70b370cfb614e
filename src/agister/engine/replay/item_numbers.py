"""Give each item of a resumed loop the number that it had, wherever it now stands in the list.

Steps, approvals, messages and costs are all recorded under an item's number, so keeping the number
keeps them with their item.
"""

import itertools
import json
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from agister.common.files import digest
from agister.record.events import ItemStarted


def item_digest(item: Any) -> str:
    return digest(json.dumps(item))


def item_numbers(
    items: Sequence[Any], earlier: Mapping[int, ItemStarted], for_event: Callable[[Any], Any] | None
) -> list[int]:
    """Number the items. Equal ones take their numbers in order, and a new one an unused number.

    The first release recorded no digest, and shortened or redacted some items. `for_event` does the
    same to an item. Pass it only if the list cannot have changed, as it makes items look alike.
    """
    numbers: dict[int, int] = {}  # by position

    def match(
        of_record: Callable[[ItemStarted], str | None], of_item: Callable[[Any], str]
    ) -> None:
        unclaimed: dict[str | None, deque[int]] = defaultdict(deque)
        for number in sorted(earlier.keys() - numbers.values()):
            unclaimed[of_record(earlier[number])].append(number)
        for position, item in enumerate(items):
            if unclaimed and position not in numbers and (equal := unclaimed.get(of_item(item))):
                numbers[position] = equal.popleft()

    match(lambda record: record.digest, item_digest)
    match(lambda record: item_digest(record.item), item_digest)
    if for_event:
        match(
            lambda record: None if record.digest else item_digest(record.item),
            lambda item: item_digest(for_event(item)),
        )
    unused = (number for number in itertools.count(1) if number not in earlier)
    return [numbers.get(position) or next(unused) for position in range(len(items))]
