"""Put a member's question to the memory of its repository."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from agister.common.threads import in_thread
from agister.engine.council.tools.tool import Caller
from agister.knowledge.memory.fold import owner_of
from agister.knowledge.memory.index import Asker, Index, among, recall

T = TypeVar("T")


def asker_of(caller: Caller) -> Asker:
    """A resume leaves out the runs that it goes on from, as their work is its own."""
    run, record = caller.run, caller.run.recorder.record
    assert record.in_place
    own = [each.record.run_id for each in run.history.earlier_runs()] if run.request.resume else []
    place = record.in_place.repository or record.in_place.path
    return Asker(place, owner_of(caller.council, record.councils), own)


async def ask_earlier_runs(caller: Caller, question: Callable[[Index], T]) -> T:
    """An experiment's attempt recalls nothing, as attempts must not learn from each other."""
    if caller.run.request.unattended:
        return among((), asker_of(caller), question)
    return await in_thread(partial(recall, caller.run.store, asker_of(caller), question))
