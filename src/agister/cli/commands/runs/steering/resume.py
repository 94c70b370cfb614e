"""`agister runs resume`."""

from agister.cli.commands.runs.steering.control import report_effect
from agister.cli.foreground import report_unrecorded, run_and_report
from agister.cli.options import STORED_RUN_HELP, store_of
from agister.cli.parser import Arguments, Parser
from agister.common.errors import RunError
from agister.record.model import LIVE


def add_arguments(parser: Parser) -> None:
    parser.value("run", "RUN", STORED_RUN_HELP, "run")
    parser.value("--timeout", "DURATION", "a new limit, which counts the time already used")
    parser.value("--max-cost", "USD", "a new limit, which counts what is already spent", type=float)
    about = "a council's new limit, which counts its calls so far"
    parser.value("--max-calls", "N", about, type=int)
    parser.value("--max-rounds", "N", "a council's new limit on its rounds of debate", type=int)
    parser.flag("--allow-dirty", help="go on although HEAD or the worktree has changed since")
    parser.add_result_flags()


def run(args: Arguments) -> int:
    from agister.operations.control import unpause
    from agister.operations.last_run import run_to_resume
    from agister.operations.start import continuation

    store = store_of(args)
    limits = (args.timeout, args.max_cost, args.max_calls, args.max_rounds)
    new_limits = any(limit is not None for limit in limits)
    record = store.read(run_to_resume(store, args.run, new_limits=new_limits))
    if record.status in LIVE:
        unpause(store, record, new_limits=new_limits)
        report_effect(store.read(record.run_id), f"run {record.run_id} goes on", as_json=args.json)
        return 0
    try:
        request = continuation(
            store,
            record.run_id,
            timeout=args.timeout,
            max_cost_usd=args.max_cost,
            allow_dirty=args.allow_dirty,
            wait=args.wait,
            guardrails={"max_calls": args.max_calls, "max_rounds": args.max_rounds},
        )
    except RunError as refusal:
        return report_unrecorded(refusal, as_json=args.json)
    return run_and_report(request, args)
