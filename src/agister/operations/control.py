"""Give a live run an order, and wait until its log shows what came of it."""

import math
import time
from contextlib import suppress

from agister.common.errors import AgisterError
from agister.common.sizes import MAX_NOTE, require_within
from agister.record import events
from agister.record.log.follow import follow
from agister.record.mailbox import ControlMessage, post
from agister.record.model import LIVE, Record
from agister.record.store import Store


class OrderRefused(AgisterError):
    category = "conflict"


def deliver(store: Store, run_id: str, order: ControlMessage, patience: float = math.inf) -> Record:
    """Returns once the run has recorded the order, or for a cancel once it has ended."""
    require_within("the message or reason", order.text or "", MAX_NOTE)
    record = store.read(run_id)
    if record.status in LIVE:
        with suppress(OSError):  # it has just ended, which the log will show
            post(store.scratch(run_id), order)
        heard = False
        for event, record in follow(store.folder(run_id), time.monotonic() + patience):
            if isinstance(event, events.Ordered) and event.order == order.id:
                if isinstance(event, events.OrderIgnored):
                    raise OrderRefused(f"run {run_id}: {event.reason}")
                heard = True
                if order.verb != "cancel":
                    return record
        record = store.read(run_id)
        if heard:
            return record
        if record.status in LIVE:
            fix = "the order waits in its inbox, so see whether its runner is stopped"
            raise OrderRefused(f"run {run_id} has not answered in {patience:g} s; {fix}")
    raise OrderRefused(
        f"run {run_id} is {record.status}, so it takes no {order.verb}; name a live run"
    )
