"""`agister runs resume`."""

from argparse import Namespace

from agister.cli.options import (
    STORED_RUN_HELP,
    add_result_flags,
)
from agister.cli.output import print_note
from agister.cli.parser import Parser
from agister.common.advice import agister_command
from agister.common.errors import RunError
from agister.common.home import find_home
from agister.operations.control import OrderRefused, deliver
from agister.record.index.entries import entry_of
from agister.record.mailbox import ControlMessage
from agister.record.model import LIVE, Record
from agister.record.store import Store


def add_arguments(parser: Parser) -> None:
    parser.value("run", "RUN", STORED_RUN_HELP, "run")
    parser.value("--timeout", "DURATION", "a new limit, which counts the time already used")
    parser.value("--max-cost", "USD", "a new limit, which counts what is already spent", type=float)
    parser.value(
        "--max-calls", "N", "a council's new limit, which counts its calls so far", type=int
    )
    parser.value("--max-rounds", "N", "a council's new limit on its rounds of debate", type=int)
    parser.flag("--allow-dirty", help="go on although HEAD or the worktree has changed since")
    add_result_flags(parser)


def run(args: Namespace) -> int:
    from agister.cli.foreground import report_unrecorded, run_and_report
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
    return run_and_report(request, home, args)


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
    print_note(f"{run} goes on")
    return 0
