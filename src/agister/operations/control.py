"""Steer a live run: send it a control message, and wait until its log shows the effect."""

import math
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from msgspec import structs

from agister.common.advice import agister_command
from agister.common.errors import AgisterError
from agister.common.exact_text import readable
from agister.common.exit_codes import EXIT_CODES
from agister.common.jsonvalues import MAX_DEPTH, as_text, is_deeper_than, plain_json
from agister.common.size_limits import MAX_NOTE, require_within
from agister.common.text import is_blank, listing, suggest
from agister.common.vocabulary import ControlVerb, ErrorCategory
from agister.operations.idempotency import key_is_taken, locked_key, short_marks
from agister.record import events
from agister.record.aims import names_step
from agister.record.approvals import all_approvals, edit_problem, open_approvals
from agister.record.log.reader import LogReader
from agister.record.mailbox import AIMED, Aim, ControlMessage, post, waiting_ids
from agister.record.model import LIVE, Approval, Record
from agister.record.store import Store

InterventionKind = Literal[
    "message", "intercept", "hold", "release", "correct", "halt_all", "release_all"
]
InterventionScope = Literal["thought", "member", "council"]


class Target(NamedTuple):
    """Whom an intervention is for. All that it gives must mean the same step."""

    step: str | None = None
    thought_id: str | None = None  # a turn
    intercept_id: str | None = None  # a hold


class OrderRefused(AgisterError):
    category: ErrorCategory = "conflict"
    field = "run_id"
    exit_code = EXIT_CODES["refused"]


def deliver(store: Store, run_id: str, order: ControlMessage, timeout: float = math.inf) -> Record:
    """Return once the run has recorded the message, or for a cancel once it has ended."""
    require_within("the message or reason", order.text or "", MAX_NOTE)
    record = store.read(run_id)
    if record.request.interactive and order.verb != "cancel":
        raise OrderRefused(f"run {run_id} is an interactive session, so it takes no {order.verb}")
    if record.status in LIVE:
        with suppress(OSError):  # it has just ended, which the log will show
            post(store.scratch(run_id), order)
        is_recorded = False
        for event, record in store.follow(run_id, time.monotonic() + timeout):
            if isinstance(event, events.Ordered) and event.order == order.id:
                if isinstance(event, events.OrderIgnored):
                    raise _ignored(order, f"run {run_id}: {event.reason}", event.category)
                is_recorded = True
                if order.verb != "cancel":
                    return record
        record = store.read(run_id)
        if is_recorded:
            return record
        if record.status in LIVE:
            raise _unanswered(run_id, f"in {timeout:g} s")
    cause = f"run {run_id} is {record.status}, so it takes no {order.verb}"
    raise OrderRefused(cause, "name a live run")


def _unanswered(run_id: str, when: str) -> OrderRefused:
    fix = "the order waits in its inbox, so see whether its runner is stopped"
    return OrderRefused(f"run {run_id} has not answered {when}", fix)


def _ignored(order: ControlMessage, cause: str, category: str | None) -> OrderRefused:
    """Make the error for an ignored message. One for a step fails only because of that step."""
    if order.aim:
        kind: ErrorCategory = "conflict" if category == "conflict" else "invalid"
        return OrderRefused(cause, field="target", category=kind)
    if not order.step or order.verb not in ("message", "hold", "release"):
        return OrderRefused(cause)
    is_not_held = order.verb == "release" and not order.text
    return OrderRefused(cause, field="target", category="conflict" if is_not_held else "invalid")


def send(
    store: Store, run_id: str, verb: ControlVerb, step: str | None = None, text: str | None = None
) -> Record:
    """Check and deliver one message. To pause one step is to hold it."""
    if verb == "message" and is_blank(text or ""):
        raise AgisterError("the message is empty", "give the text that the agent should get")
    if step == "":  # as from an unset variable
        raise AgisterError("the step is empty", "name a step", "leave it out")
    verb = "hold" if verb == "pause" and step else verb
    order = ControlMessage(verb, step and readable(step), text and readable(text))
    return deliver(store, run_id, order)


def unpause(store: Store, record: Record, *, new_limits: bool) -> None:
    """Let a live run go on, by ending its pause and all its holds."""
    run = f"run {record.run_id}"
    if new_limits:
        raise OrderRefused(f"{run} is live, and its limits cannot change", "cancel it first")
    if record.status == "running" and not record.held:
        raise OrderRefused(f"{run} is running, so there is nothing to resume")
    if not (record.paused or record.held):
        asked = open_approvals(record)[0]
        if asked.tool:  # nobody should approve a call without seeing it
            show = agister_command("runs", "next", record.run_id)
            raise OrderRefused(f"{run} waits for an approval", f"see it with `{show}`")
        yes, no = (
            agister_command("runs", verb, record.run_id, "--step", asked.step)
            for verb in ("approve", "reject")
        )
        raise OrderRefused(f"{run} waits for an approval", f"answer it with `{yes}` or `{no}`")
    if record.held:
        deliver(store, record.run_id, ControlMessage("release"))
    if record.paused:
        deliver(store, record.run_id, ControlMessage("unpause"))


def intervene(
    store: Store,
    run_id: str,
    kind: InterventionKind,
    target: Target,
    text: str | None,
    timeout: float,
    scope: InterventionScope | None = None,
    marks: dict[str, str] | None = None,
) -> tuple[Record, str | None]:
    """Send a message to a step or to all, hold a step, or let it go on.

    Also return the id of the hold, if that made one. `marks` are an idempotency key's.
    """
    text, step = None if is_blank(text or "") else text, target.step
    _check_intervention(kind, target, text, scope)
    record = store.read(run_id)
    verb = "release"  # a hold that comes with a text is a correction
    if kind == "message" or (kind in ("hold", "intercept") and text is None):
        verb = "message" if kind == "message" else "hold"
    if kind == "halt_all":
        orders = [ControlMessage("pause")]
        if text:
            orders.append(ControlMessage("message", None, text))
    elif scope or target.thought_id or target.intercept_id:
        aim = Aim(verb, scope, target.thought_id, target.intercept_id)
        orders = [ControlMessage(AIMED, step, text, aim=aim)]
    else:
        orders = [ControlMessage(verb, step, text)]
        if kind == "release_all" and record.paused:
            orders.append(ControlMessage("unpause"))
    for order in orders:
        if marks:
            record, order_id = deliver_once(store, run_id, order, timeout, marks)
        else:
            record, order_id = deliver(store, run_id, order, timeout), order.id
    return record, order_id if order_id in record.hold_ids.values() else None


def deliver_once(
    store: Store, run_id: str, order: ControlMessage, timeout: float, marks: dict[str, str]
) -> tuple[Record, str]:
    """Deliver a message unless the run has it already. Also return the id under which it went."""
    key, body = short_marks(marks)
    ending = f"-{key}-{body}-{order.verb}"
    with locked_key(store.home, marks):
        # The inbox is read first, since a message goes from there to the log.
        waiting = waiting_ids(store.scratch(run_id)) if store.is_live(run_id) else []
        recorded = [
            event.order
            for event in LogReader(store.folder(run_id)).replay()
            if isinstance(event, events.Ordered) and event.order
            if not isinstance(event, events.OrderIgnored)
        ]
        for earlier in (*recorded, *waiting):
            if f"-{key}-" in earlier and f"-{body}-" not in earlier:
                raise key_is_taken(f"steered run {run_id}")
            if earlier.endswith(ending):
                if earlier not in recorded:
                    raise _unanswered(run_id, "yet")
                return store.read(run_id), earlier
        order = structs.replace(order, id=order.id + ending)
        return deliver(store, run_id, order, timeout), order.id


def _check_intervention(
    kind: InterventionKind, target: Target, text: str | None, scope: InterventionScope | None
) -> None:
    given = [name for name in target if name is not None]
    if any(not name.strip("/ ") for name in given):
        raise AgisterError("the target is empty", "name a step", "leave it out", field="target")
    if kind in ("halt_all", "release_all"):
        if given:
            raise AgisterError(f"{kind} is for every step", "leave the target out", field="target")
        if scope not in (None, "council"):
            raise AgisterError(f"{kind} is for every step", "leave the scope out", field="scope")
    elif not given and scope != "council" and (scope or kind not in ("message", "correct")):
        needing = f"the scope {scope}" if scope else kind
        raise AgisterError(f"{needing} needs a target", "name a step", field="target")
    if text is None and kind in ("message", "correct"):
        raise AgisterError("the text is empty", "give what the agent should be told", field="text")


def answer(
    store: Store,
    run_id: str,
    verb: Literal["approve", "reject"],
    *,
    key: str | None = None,
    step: str | None = None,
    reason: str | None = None,
    edited_args: Any = None,
    timeout: float = math.inf,
) -> Record:
    """Answer the approval with that `key`, or else the only one that `step` can mean."""
    if key is not None and step is not None:
        raise AgisterError("an id already names its step", "leave the step out")
    if step == "":  # as from an unset variable
        raise AgisterError("the step is empty", "name a step", "leave it out")
    if is_deeper_than(edited_args, MAX_DEPTH):
        cause = f"the arguments are nested over {MAX_DEPTH} levels deep"
        raise AgisterError(cause, "flatten them", field="edited_args")
    edited_args = plain_json(edited_args)
    require_within("the arguments", as_text(edited_args), MAX_NOTE, field="edited_args")
    if key is not None:
        asked = _require_waiting(store.read(run_id), key)
        if edited_args is not None and (problem := edit_problem(asked, verb, edited_args)):
            raise OrderRefused(problem, field="edited_args", category="invalid")
    elif edited_args is not None and not store.read(run_id).tool_approvals:
        # An older runner would drop the arguments, and approve.
        raise OrderRefused(f"run {run_id} has asked about no tool call", "give no arguments")
    order = ControlMessage(
        verb,
        key or (step and readable(step)),
        reason and readable(reason),
        exact=key is not None,
        edited_args=edited_args,
    )
    return deliver(store, run_id, order, timeout)


def _require_waiting(record: Record, key: str) -> Approval:
    asked = {approval.key: approval for approval in all_approvals(record)}
    if key not in asked:
        cause = f"run {record.run_id} has no approval {key!r}"
        if record.tool_approvals:  # an id that is close to it belongs to another call
            fix = f"it waits at {listing(a.key for a in open_approvals(record)) or 'none'}"
        else:
            fix = suggest(key, asked) if asked else "it has asked for none"
        raise AgisterError(cause, fix, field="approval_id", category="not_found")
    if asked[key] not in open_approvals(record):
        fate = f"is already {asked[key].decision}" if asked[key].decision else "has lapsed"
        cause = f"the approval {key} {fate}, so it takes no answer"
        raise OrderRefused(cause, field="approval_id")
    return asked[key]


def holds_on(held: Iterable[str], step: str) -> list[str]:
    """Return those of a run's holds that cover the step."""
    return [target for target in held if names_step(target, step)]
