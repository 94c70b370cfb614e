"""`agister goals accept`."""

from agister.cli.commands.goals.control import report
from agister.cli.commands.goals.work import VERIFY_ONLY_HELP, print_progress
from agister.cli.options import add_goal_and_json
from agister.cli.output import print_json, print_note
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_CODES
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.view import all_views


def add_arguments(parser: Parser) -> None:
    add_goal_and_json(parser)
    parser.value("more", "MORE", "further goals, to merge in this order", nargs="*", default=[])
    parser.value("--commit", "SHA", "refuse unless this is the goal's candidate")
    parser.flag("--verify-only", help=VERIFY_ONLY_HELP)
    parser.flag("--auto-accept", help="also merge what a conflict or a new finding leads to")


def run(args: Arguments) -> int:
    from agister.operations.accepting import AcceptOptions, accept_in_order

    are_several = bool(args.more)
    if are_several and args.commit is not None:
        raise AgisterError("--commit is for one goal", "name only that goal, or leave it out")
    options = AcceptOptions(args.commit, args.verify_only, args.auto_accept)
    result = accept_in_order(args.home_dir, [args.goal, *args.more], options, print_progress)
    if result.refusal and not are_several:
        raise result.refusal
    left = [goal for goal in result.goals if goal.status != "done"]
    notes = {goal.goal_id: f"it comes after goal {left[0].goal_id}" for goal in left[1:]}
    if left:
        notes = {left[0].goal_id: str(result.refusal or _next_step(left[0])), **notes}
    if are_several and args.json:
        views = {view.goal_id: view for view in all_views(GoalStore(args.home_dir))}
        print_json({"goals": [views[goal.goal_id] for goal in result.goals], "notes": notes})
    else:
        for goal in result.goals:
            report(goal, args)
    for goal in result.goals:
        _name_open_pull_request(goal)
    if not left:
        return 0
    print_note(f"goal {left[0].goal_id} is not merged; {notes[left[0].goal_id]}")
    if len(left) > 1:
        print_note(f"then `{_command_for_the_rest(left, args)}` goes on")
    if result.refusal:
        return result.refusal.exit_code
    return EXIT_CODES["interrupted" if result.is_stopped else "failed"]


def _name_open_pull_request(goal: Goal) -> None:
    if goal.status == "done" and goal.publication and goal.publication.state == "open":
        merged = f"goal {goal.goal_id} is merged only into your own {goal.target}"
        print_note(f"{merged}; {goal.publication.url} is left open, and is no longer followed")


def _next_step(goal: Goal) -> str:
    work = agister_command("goals", "work", "--dir", goal.directory)
    goes_on = "it is paused until you retry it" if goal.paused else f"`{work}` goes on with it"
    fixes = {"failed": "retry it", "review": "accept it again", "cancelled": "it was cancelled"}
    return fixes.get(goal.status, goes_on)


def _command_for_the_rest(left: list[Goal], args: Arguments) -> str:
    ids = [goal.goal_id for goal in left if goal.status != "cancelled"]
    flags = {"--verify-only": args.verify_only, "--auto-accept": args.auto_accept}
    return agister_command("goals", "accept", *ids, *(flag for flag in flags if flags[flag]))
