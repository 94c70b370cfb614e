"""`agister goals accept`."""

from agister.cli.commands.goals.control import report
from agister.cli.commands.goals.work import VERIFY_ONLY_HELP, print_progress
from agister.cli.options import add_goal_and_json
from agister.cli.output import print_note
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command
from agister.common.exit_codes import EXIT_CODES


def add_arguments(parser: Parser) -> None:
    add_goal_and_json(parser)
    parser.value("--commit", "SHA", "refuse unless this is the goal's candidate")
    parser.flag("--verify-only", help=VERIFY_ONLY_HELP)


def run(args: Arguments) -> int:
    from agister.operations.goals import accept_and_merge

    goal, is_stopped = accept_and_merge(
        args.home_dir, args.goal, args.commit, args.verify_only, print_progress
    )
    report(goal, args)
    if goal.status == "done":
        return 0
    work = agister_command("goals", "work", "--dir", goal.directory)
    goes_on = f"`{work}` goes on with it"
    fixes = {"failed": "retry it", "review": "accept it again", "cancelled": "it was cancelled"}
    fix = fixes.get(goal.status, "it is paused until you retry it" if goal.paused else goes_on)
    print_note(f"goal {goal.goal_id} is not merged; {fix}")
    return EXIT_CODES["interrupted" if is_stopped else "failed"]
