"""`agister goals pause`, `cancel`, `retry` and `decline`."""

from agister.cli.options import add_goal_and_json
from agister.cli.output import print_json, print_note, print_result
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command
from agister.delivery.goals import actions
from agister.delivery.goals.model import Goal
from agister.delivery.goals.store import GoalStore
from agister.delivery.goals.view import view_of


def add_arguments(parser: Parser) -> None:
    add_goal_and_json(parser)
    if parser.name == "decline":
        parser.value("--reason", "TEXT", "the next round's request", required=True)


def run(args: Arguments) -> None:
    home = args.home_dir
    goal_id = GoalStore(home).find(args.goal)
    if args.verb == "decline":
        goal = actions.decline(home, goal_id, args.reason)
    else:
        action = {"pause": actions.pause, "cancel": actions.cancel, "retry": actions.retry}
        goal = action[args.verb](home, goal_id)
    report(goal, args)
    if args.verb == "cancel" and goal.kept:
        from agister.delivery.goals.git.cleanup import kept_notice

        print_note(kept_notice(goal))
    if args.verb == "cancel":
        if goal.publication and goal.publication.state == "open":
            print_note(f"that does not close {goal.publication.url}; close it there")
        _name_waiting_goals(GoalStore(home), goal_id)


def _name_waiting_goals(goals: GoalStore, goal_id: str) -> None:
    waiting = view_of(goals, goal_id).waited_for_by
    for other in map(goals.read, waiting):
        print_note(f"goal {other.goal_id} waits for it, and can never start: {other.title}")
    if waiting:
        cancel = agister_command("goals", "cancel", waiting[0])
        print_note(f"cancel each, as with `{cancel}`, and add again those that you still want")


def report(goal: Goal, args: Arguments) -> None:
    """Print a goal as it now stands."""
    if args.json:
        print_json(view_of(GoalStore(args.home_dir), goal.goal_id))
    else:
        paused = " (paused)" if goal.paused else ""
        print_result(f"{goal.goal_id}  {goal.status}{paused}  {goal.title}")
