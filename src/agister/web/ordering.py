"""Give a live run orders, and wait only so long for its runner."""

from agister.operations.control import OrderRefused, deliver
from agister.operations.scope import ServerScope
from agister.operations.start import Started
from agister.record.mailbox import ControlMessage
from agister.web.errors import Refusal

_PATIENCE = 10  # seconds


def give(site: ServerScope, name: str, *orders: ControlMessage) -> Started:
    run_id = site.run_id(name)
    for order in orders:
        try:
            record = deliver(site.store, run_id, order, _PATIENCE)
        except OrderRefused as refused:
            raise _refusal(str(refused), order) from None
    return Started(run_id, record.status)


def _refusal(said: str, order: ControlMessage) -> Refusal:
    if "the workflow has no step" in said:
        return Refusal(422, said, "target")
    return Refusal(409, said, "target" if f"{order.step} is not held" in said else "run_id")
