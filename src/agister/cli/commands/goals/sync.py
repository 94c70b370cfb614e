"""`agister goals sync`."""

from agister.cli.commands.goals.work import (
    add_work_flags,
    check_work_flags,
    conclude,
    flags_to_repeat,
    print_progress,
)
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command, agister_command_here
from agister.common.errors import AgisterError


def add_arguments(parser: Parser) -> None:
    about = "a goal's id, a unique part of it, or `last` (default: all published here)"
    parser.value("goal", "GOAL", about, nargs="*")
    parser.flag("--read-only", help="note what happened, but open no round and push nothing")
    about = "let each named goal have N more rounds than it has spent"
    parser.value("--more-rounds", "N", about, type=int)
    add_work_flags(parser)


def run(args: Arguments) -> int:
    from agister.operations.goal_work import SyncOptions, sync_goals

    check_work_flags(args)
    if args.more_rounds is not None and not 1 <= args.more_rounds <= 100:
        raise AgisterError(f"--more-rounds is {args.more_rounds}; give 1 to 100")
    if args.more_rounds and not args.goal:
        raise AgisterError("--more-rounds is for goals that you name", "add the goal's id")
    options = SyncOptions(args.parallel, args.max_cost, args.read_only, args.more_rounds)
    report = sync_goals(args.home_dir, args.directory, args.goal, options, print_progress)
    publish = agister_command("goals", "publish", "GOAL")
    flags = flags_to_repeat(args, "read-only")
    return conclude(
        report,
        if_none=f"this repository has no published goal to sync; `{publish}` publishes one",
        again=agister_command_here("goals", "sync", *args.goal, *flags),
        as_json=args.json,
    )
