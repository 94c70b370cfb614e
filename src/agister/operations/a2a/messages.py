"""Send an A2A message to a live run, or to one member of its council."""

import time
from typing import Any

from msgspec import Struct

from agister.common.errors import AgisterError
from agister.common.exact_text import readable
from agister.common.files import digest, hex_of
from agister.common.text import is_blank, listing, shorten
from agister.operations.control import OrderRefused, deliver_once
from agister.operations.council import NAME
from agister.operations.idempotency import marks_of
from agister.record.mailbox import ControlMessage
from agister.record.model import LIVE, Record
from agister.record.request import A2aCall
from agister.record.store import Store

MAX_ID = 200
TIMEOUT = 10  # seconds for which a request waits for the runner
_EVERYONE = "council"


class _Said(Struct):
    """What must be the same in a message that is sent again."""

    to: str | None
    text: str


def send_message(store: Store, run_id: str, call: A2aCall, text: str, to: Any) -> str | None:
    """Deliver the message once, however often it is sent. Return whom it went to, unless all."""
    if is_blank(text):
        raise AgisterError("the message has no text", "add a text part", field="message.parts")
    target = _addressee(store, run_id, to)
    order = ControlMessage("message", target, readable(text), a2a=call)
    marks = marks_of(key_of(call), _Said(to, readable(text)))
    try:
        deliver_once(store, run_id, order, TIMEOUT, marks)
    except OrderRefused as refusal:
        if refusal.field == "target":
            refusal.field, refusal.category = "message.metadata.to", "not_found"
        raise
    except AgisterError as error:
        raise about_message_id(error) from None
    return target


def key_of(call: A2aCall) -> str:
    """Make an idempotency key of the message's id, which is unique only for its sender."""
    if not 0 < len((call.message_id or "").strip()) <= MAX_ID:
        cause = f"a messageId must have 1 to {MAX_ID} characters"
        raise AgisterError(cause, "use a UUID", field="message.messageId")
    return f"a2a {hex_of(digest(call.peer))[:16]} {call.message_id}"


def about_message_id(error: AgisterError) -> AgisterError:
    """Reword an error about the idempotency key, which an A2A client knows as its messageId."""
    if error.field != "idempotency_key":
        return error
    cause = "this messageId was used for another message, or its request is still under way"
    return AgisterError(cause, "use a new one", field="message.messageId", category="conflict")


def _addressee(store: Store, run_id: str, to: Any) -> str | None:
    """Find the one member or helper with that name, or else the one member with that role."""
    field = "message.metadata.to"
    if to is not None and (not isinstance(to, str) or not to.strip("/ ")):
        raise AgisterError("to must be a member's name or role", "leave it out", field=field)
    if to is None or (wanted := to.strip().casefold()) == _EVERYONE:
        return None
    record = _once_seated(store, run_id)
    if not record.councils:  # the runner knows the steps and members that are still to come
        return readable(to.strip())
    names = [member.name for c in record.councils for member in c.members]
    names += [helper.name for c in record.councils for helper in c.helpers]
    seats = [member for c in record.councils if c.parent is None for member in c.members]
    found = (
        {to.strip()}.intersection(names)
        or {name for name in names if name.casefold() == wanted}
        or {member.name for member in seats if member.role.casefold() == wanted}
    )
    if len(found) == 1:
        return found.pop()
    if record.status not in LIVE:
        raise OrderRefused(f"run {run_id} is {record.status}, so it takes no message")
    cause = f"{shorten(to, 60)!r} fits {'several members' if found else 'no member'}"
    fix = f"name one of {listing(sorted(found or set(names)), 20)}"
    raise AgisterError(cause, fix, field=field, category="not_found")


def _once_seated(store: Store, run_id: str) -> Record:
    """Read the run. One that only asks a council is given a moment to seat it."""
    record = store.read(run_id)
    if record.workflow == NAME and not record.councils:
        for _, record in store.follow(run_id, time.monotonic() + TIMEOUT):
            if record.councils:
                return store.read(run_id)
    return record
