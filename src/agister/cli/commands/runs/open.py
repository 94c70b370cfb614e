"""`agister runs open`."""

from agister.cli.options import STORED_RUN_HELP, store_of
from agister.cli.parser import Arguments, Parser


def add_arguments(parser: Parser) -> None:
    parser.value("run", "RUN", STORED_RUN_HELP, "run")
    about = "the call to open (default: the one that the run stopped at, else its last)"
    parser.value("--step", "NAME", about)
    parser.add_session_flags()


def run(args: Arguments) -> int:
    from agister.cli.interactive import run_interactive
    from agister.operations.interactive.open_call import open_request

    request, plan = open_request(
        store_of(args), args.run, args.step, wait=args.wait, no_sandbox=args.no_sandbox
    )
    return run_interactive(request, plan, args)
