"""`agister goals list`."""

from agister.cli.output import command_line, print_json, print_lines, print_note, table
from agister.cli.parser import Arguments, Parser
from agister.common.text import count, printable, shorten
from agister.delivery.goals.model import STATUSES
from agister.delivery.goals.store import GoalStore, Unreadable
from agister.delivery.goals.transitions import FINISHED
from agister.delivery.goals.view import Standing, all_views
from agister.record.costs import show_cost


def add_arguments(parser: Parser) -> None:
    parser.flag("--json", help="print JSON")
    about = f"only goals of this status, or of any if repeated: {', '.join(STATUSES)}"
    parser.value("--status", "STATUS", about, action="append", default=[], choices=STATUSES)
    parser.flag("--all", help="also list the goals that are done or cancelled")


def run(args: Arguments) -> None:
    home = args.home_dir
    goals = all_views(GoalStore(home))
    listed = [goal for goal in goals if _is_asked_for(goal.status, args)]
    if args.json:
        print_json(listed)
        return
    if not goals:
        add = command_line(home, "goals", "add", "REQUEST")
        print_note(f"there is no goal yet; add one with {add}")
    elif listed:
        heads = ["ID", "STATUS", "ROUND", "COST", "WAITS FOR", "TITLE"]
        rows = ([printable(cell) for cell in _row(goal)] for goal in listed)
        print_lines(table([heads, *rows]))
    elif args.status:
        print_note("no goal fits")
    if not args.status and (hidden := len(goals) - len(listed)):
        print_note(f"--all also lists {count(hidden, 'finished goal')}")
    if first := next((g for g in listed if g.status in ("review", "failed")), None):
        print_note(f"next: {command_line(home, 'goals', 'show', first.goal_id)}")


def _is_asked_for(status: str, args: Arguments) -> bool:
    return status in args.status if args.status else args.all or status not in FINISHED


def _row(goal: Standing | Unreadable) -> list[str]:
    if isinstance(goal, Unreadable):
        return [goal.goal_id, goal.status, "-", "-", "-", goal.problem]
    rounds, cost = str(len(goal.rounds)), show_cost(goal.cost, bool(goal.spending_runs))
    title = f"{goal.title} ({goal.workflow})" if goal.workflow else goal.title
    if goal.publication and goal.publication.url:
        title += f" ({goal.publication.url})"
    waits_for = shorten(goal.waits_for or "-", 60) if goal.publication else goal.waits_for or "-"
    return [goal.goal_id, goal.status, rounds, cost, waits_for, title]
