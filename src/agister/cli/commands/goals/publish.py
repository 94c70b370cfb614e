"""`agister goals publish`."""

from agister.cli.commands.goals.control import report
from agister.cli.commands.goals.work import print_progress
from agister.cli.options import add_goal_and_json
from agister.cli.output import print_result
from agister.cli.parser import Arguments, Parser


def add_arguments(parser: Parser) -> None:
    add_goal_and_json(parser)
    parser.flag("--allow-unpushed", help="also push the local commits that the goal stands on")


def run(args: Arguments) -> None:
    from agister.delivery.goals.publishing.publish import claim_and_publish

    goal = claim_and_publish(args.home_dir, args.goal, print_progress, args.allow_unpushed)
    report(goal, args)
    if (done := goal.publication) and not args.json:
        plain = f"{done.remote}/{goal.branch} (a plain remote, so there is no pull request)"
        print_result(done.url or plain)
