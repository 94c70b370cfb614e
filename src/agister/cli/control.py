"""`agister runs resume`, `cancel`, `pause`, `approve`, `reject` and `message`."""

from argparse import Namespace

from agister.cli.output import command_line, tell
from agister.common.advice import agister_command
from agister.common.errors import AgisterError, RunError
from agister.common.home import find_home
from agister.common.text import is_blank
from agister.operations.control import OrderRefused, deliver
from agister.record.index.entries import entry_of
from agister.record.mailbox import ControlMessage
from agister.record.model import LIVE, Record
from agister.record.store import Store


def order(args: Namespace) -> int:
    home = find_home(args.home)
    store = Store(home)
    run_id = store.find(args.run)
    step, text = vars(args).get("step"), vars(args).get("text")
    if args.verb == "message" and is_blank(text or ""):
        raise AgisterError("the message is empty; give the text that the agent should get")
    if step == "":  # as from an unset variable
        raise AgisterError("--step is empty; name a step, or leave the flag out")
    step, text = (given and given.encode(errors="replace").decode() for given in (step, text))
    verb = "hold" if args.verb == "pause" and step else args.verb
    record = deliver(store, run_id, ControlMessage(verb, step, text))
    going_on = f"until `{command_line(home, 'runs', 'resume', run_id)}`"
    said = {
        "cancel": f"is {record.status}",
        "pause": f"starts nothing new {going_on}",
        "hold": f"starts nothing new in {step} {going_on}",
        "approve": "is approved",
        "reject": "is rejected",
        "message": "has the message, which goes out with the next turn",
    }
    tell(f"run {run_id} {said[verb]}")
    return 0


def resume(args: Namespace) -> int:
    from agister.cli.run import carry_out, report_unrecorded
    from agister.engine.replay.request import resume_request
    from agister.operations.request import checked_limits

    home = find_home(args.home)
    store = Store(home)
    record = store.read(store.find(args.run))
    timeout, max_cost_usd = checked_limits(args.timeout, args.max_cost)
    guardrails = _guardrails(args)
    if record.status in LIVE:
        return _unpause(store, record, new_limits=bool(timeout or max_cost_usd or guardrails))
    try:
        request = resume_request(
            store,
            record.run_id,
            timeout=timeout,
            max_cost_usd=max_cost_usd,
            allow_dirty=args.allow_dirty,
            wait=args.wait,
            guardrails=guardrails,
        )
    except RunError as refusal:
        return report_unrecorded(refusal, as_json=args.json)
    return carry_out(request, home, args)


def _guardrails(args: Namespace) -> dict[str, int]:
    if args.max_calls is None and args.max_rounds is None:
        return {}
    from agister.operations.council import checked_guardrails

    return checked_guardrails({"max_calls": args.max_calls, "max_rounds": args.max_rounds})


def _unpause(store: Store, record: Record, *, new_limits: bool) -> int:
    run = f"run {record.run_id}"
    if new_limits:
        raise OrderRefused(f"{run} is live, and its limits cannot change; cancel it first")
    if record.status == "running" and not record.held:
        raise OrderRefused(f"{run} is running, so there is nothing to resume")
    if not (record.paused or record.held):
        step = entry_of(record, record.run_id).waiting[0].step
        yes, no = (
            agister_command("runs", verb, record.run_id, "--step", step)
            for verb in ("approve", "reject")
        )
        fix = f"answer it with `{yes}` or `{no}`"
        raise OrderRefused(f"{run} waits for an approval; {fix}")
    for verb in ["release"] * bool(record.held) + ["unpause"] * record.paused:
        deliver(store, record.run_id, ControlMessage(verb))
    tell(f"{run} goes on")
    return 0
