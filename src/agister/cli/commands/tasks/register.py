"""`agister tasks register`."""

from agister.cli.commands.tasks.display import action_lines
from agister.cli.output import command_line, print_note, print_report
from agister.cli.parser import Arguments, Parser
from agister.experiments.tasks.registry import register
from agister.experiments.tasks.store import TaskStore
from agister.experiments.tasks.view import action_view


def add_arguments(parser: Parser) -> None:
    parser.value("action", "ACTION", "the id to submit it by")
    parser.value("experiment", "EXPERIMENT", "the experiment's name", "experiment")
    about = "start no turn once one attempt of a task, with its resumes, has spent this much"
    parser.value("--max-cost", "USD", about, type=float)
    parser.value("--parallel", "N", "how many runs go at once (default: 1)", type=int, default=1)
    parser.flag("--replace", help="replace an action of that id; its tasks keep the old one")
    parser.add_dir_and_json()


def run(args: Arguments) -> None:
    store = TaskStore(args.home_dir)
    action = register(
        store,
        args.action,
        args.experiment,
        args.directory,
        max_cost_usd=args.max_cost,
        parallel=args.parallel,
        replace=args.replace,
    )
    view = action_view(store.home, action)
    print_report(view, action_lines(view), as_json=args.json)
    print_note(f"next: {command_line(store.home, 'tasks', 'submit', action.action_id, 'KEY')}")
