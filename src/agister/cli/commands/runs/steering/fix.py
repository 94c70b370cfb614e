"""`agister runs fix`."""

from agister.cli.options import STORED_RUN_HELP, labels_of, store_of
from agister.cli.output import print_json, print_note
from agister.cli.parser import Arguments, Parser
from agister.common.errors import RunError


def add_arguments(parser: Parser) -> None:
    parser.value("run", "RUN", f"the review: {STORED_RUN_HELP}", "run")
    parser.value("--agent", "AGENT", "send them to this agent, and not the implementer", "agent")
    parser.flag("--again", help="send them although a run has acted on them")
    parser.value("--timeout", "DURATION", "stop the fix after this long, such as 90s or 1h30m")
    parser.value("--max-cost", "USD", "start no turn once this much is spent", type=float)
    parser.flag("--sandbox", help="run the agent and its check in a sandbox")
    parser.add_result_flags()
    parser.add_label_flags()


def run(args: Arguments) -> int:
    from agister.cli.foreground import report_unrecorded, run_and_report
    from agister.operations.fix.request import NothingToFix, fix_request

    try:
        request = fix_request(
            store_of(args),
            args.run,
            agent=args.agent,
            again=args.again,
            timeout=args.timeout,
            max_cost_usd=args.max_cost,
            sandbox=args.sandbox,
            wait=args.wait,
            **labels_of(args),
        )
    except RunError as refusal:
        return report_unrecorded(refusal, as_json=args.json)
    if not isinstance(request, NothingToFix):
        return run_and_report(request, args)
    if args.json:
        print_json(request)
    print_note(f"nothing to fix in run {request.review}: {request.reason}")
    return 0
