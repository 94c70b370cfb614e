"""What a control message is aimed at: a step, one turn or one hold, and how far it reaches."""

from agister.common.errors import AgisterError
from agister.common.files import digest, hex_of
from agister.common.text import listing, shorten
from agister.record import events
from agister.record.mailbox import Aim
from agister.record.model import Call, Message, Record

EXACT = "/"  # before a full step name: that call, and no other of the same name


def names_step(target: str | None, step: str) -> bool:
    """Tell whether `target` is the step's full name, a step around it, or its node in any pass."""
    if target and target.startswith(EXACT):
        return step in (target, target.removeprefix(EXACT))
    if target is None or f"{step}/".startswith(f"{target}/"):
        return True
    return not target.isdigit() and f"/{target}/" in f"/{step}/"


def holds_named(record: Record, target: str | None) -> list[str]:
    if target and target.startswith(EXACT):
        return [target] if target in record.held else []
    return [name for name in record.held if names_step(target, name)]


def current_turns(record: Record) -> dict[str, Call]:
    """Map the id of each running call's latest turn to the call. No other turn has that id."""
    return {_turn_id(record, call): call for call in record.running if call.turns}


def _turn_id(record: Record, call: Call) -> str:
    unique = f"{record.run_id} {call.step} {len(call.turns)} {call.turns[-1].timing.started}"
    return f"{call.step}@{hex_of(digest(unique))[:12]}"


def effects_of(
    record: Record, aim: Aim, step: str | None, text: str, order: str
) -> list[events.Ordered]:
    """Return the events that carry out an aimed message. Raises if its target is gone."""
    turn, hold = _turn_of(record, aim), _hold_of(record, aim)
    _require_agreement(step, turn, hold)
    target = named = EXACT + turn if turn else hold or step
    if aim.scope == "council":
        target = None
    elif aim.scope == "member":
        target = _node_of(named or "")
    elif aim.scope == "thought" and not turn:
        target = EXACT + (turn := _only_call(record, named))
    said: list[events.Ordered] = [events.MessageReceived(Message(text, target))] if text else []
    if aim.verb == "message":
        return said
    if aim.verb == "hold":
        return [events.StepHeld(target, intercept_id=order) if target else events.RunPaused()]
    if target is None:
        unpaused = [events.RunUnpaused()] if record.paused else []
        return [*said, events.StepsReleased(record.held), *unpaused]
    if hold:
        ended = [hold]
    elif turn and aim.scope != "member":  # its own holds, and not those of a group around it
        ended = [name for name in holds_named(record, _node_of(turn)) if names_step(name, turn)]
    else:
        ended = holds_named(record, target)
    if not (ended or text):
        raise _gone(f"{target.removeprefix(EXACT)} is not held")
    return [*said, events.StepsReleased(ended)]


def _turn_of(record: Record, aim: Aim) -> str | None:
    """Return the step whose current turn is meant."""
    if aim.thought_id is None:
        return None
    if call := current_turns(record).get(aim.thought_id):
        return call.step
    raise _gone(f"{shorten(aim.thought_id, 200)!r} is not the current turn of any call")


def _hold_of(record: Record, aim: Aim) -> str | None:
    if aim.intercept_id is None:
        return None
    for target, hold_id in record.hold_ids.items():
        if hold_id == aim.intercept_id:
            return target
    raise _gone(f"{shorten(aim.intercept_id, 200)!r} is not a hold that is in force")


def _require_agreement(step: str | None, turn: str | None, hold: str | None) -> None:
    if turn:
        agree = names_step(step, turn) and names_step(hold, turn)
    else:
        agree = hold is None or names_step(step, hold)
    if not agree:
        names = listing(name.removeprefix(EXACT) for name in (step, turn, hold) if name)
        raise AgisterError(f"the target names different steps ({names})", "give one of them")


def _only_call(record: Record, target: str | None) -> str:
    steps = [call.step for call in current_turns(record).values() if names_step(target, call.step)]
    if len(steps) == 1:
        return steps[0]
    if steps:
        raise _gone(f"{target} has several turns under way ({listing(steps)}); give a thought_id")
    raise _gone(f"{target} has no turn under way; leave the scope out")


def _node_of(step: str) -> str:
    """Return the last name in a step, which for a council's call is its member."""
    return next((part for part in reversed(step.split("/")) if part and not part.isdigit()), step)


def _gone(cause: str) -> AgisterError:
    return AgisterError(cause, category="conflict")
