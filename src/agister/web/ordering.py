"""Give a live run orders, and wait only so long for its runner."""

from concurrent.futures import Future
from threading import Thread

from agister.evidence.orders import OrderRefused, deliver
from agister.record.mailbox import Order
from agister.record.store import Store
from agister.record.types import Record
from agister.web.errors import Refusal
from agister.web.site import Site
from agister.web.starting import Started

_PATIENCE = 10  # seconds


def give(site: Site, name: str, *orders: Order) -> Started:
    run_id = site.run_id(name)
    for order in orders:
        try:
            record = _delivery(site.store, run_id, order).result(_PATIENCE)
        except OrderRefused as refused:
            raise _refusal(str(refused), order) from None
        except TimeoutError:
            said = f"run {run_id} has not answered in {_PATIENCE} s, and the order still stands"
            raise Refusal(409, f"{said}; see whether its runner is stopped", "run_id") from None
    return Started(run_id, record.status)


def _delivery(store: Store, run_id: str, order: Order) -> Future[Record]:
    """Not in a pool, whose threads the server would wait for when it stops."""
    outcome: Future[Record] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(deliver(store, run_id, order))
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=attempt, daemon=True).start()
    return outcome


def _refusal(said: str, order: Order) -> Refusal:
    if "the workflow has no step" in said:
        return Refusal(422, said, "target")
    return Refusal(409, said, "target" if f"{order.step} is not held" in said else "run_id")
