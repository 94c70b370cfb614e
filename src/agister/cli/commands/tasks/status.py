"""`agister tasks status`."""

from collections.abc import Iterator

from agister.cli.commands.tasks.display import TASK_HELP, limit_of, report, status_of
from agister.cli.output import command_line, print_json, print_lines, print_note, table
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError
from agister.common.exit_codes import EXIT_CODES, EXIT_STOPPED
from agister.common.files import hex_of
from agister.experiments.comparison.formats import as_text
from agister.experiments.tasks.control import wait
from agister.experiments.tasks.store import TaskStore
from agister.experiments.tasks.view import Listing, attempt_of, comparison_of, listing_of, task_view


def add_arguments(parser: Parser) -> None:
    parser.value("task", "TASK", f"{TASK_HELP}; without it, list them all", nargs="?")
    parser.value("--attempt", "N", "show this attempt (default: the latest)", type=int)
    parser.flag("--compare", help="print the attempt's whole comparison")
    parser.flag("--wait", help="wait for the worker's end, and exit 0 only if the task completed")
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> int:
    store = TaskStore(args.home_dir)
    if args.task is None:
        if args.attempt is not None or args.compare or args.wait:
            raise AgisterError("--attempt, --compare and --wait are about one task", "give its id")
        _list(store, as_json=args.json)
        return 0
    task = attempt_of(store, task_id := store.find(args.task), args.attempt)
    if args.wait and task.status == "running":
        try:
            wait(store, task_id)
        except KeyboardInterrupt:
            print_note("stopped waiting; the task goes on")
            return EXIT_STOPPED
        task = attempt_of(store, task_id, task.attempt)
    if not args.compare:
        report(store.home, task_view(store, task), as_json=args.json)
    elif args.json:
        print_json(comparison_of(store.home, task))
    else:
        print_lines([as_text(comparison_of(store.home, task))])
    return EXIT_CODES.get(task.status, EXIT_CODES["interrupted"]) if args.wait else 0


def _list(store: TaskStore, *, as_json: bool) -> None:
    listing = listing_of(store)
    if as_json:
        print_json(listing)
    elif listing.actions or listing.tasks or listing.unreadable:
        print_lines(["\n\n".join("\n".join(block) for block in _blocks(listing))])
    else:
        register = command_line(store.home, "tasks", "register", "ACTION", "EXPERIMENT")
        print_note(f"there is no action yet; add one with {register}")


def _blocks(listing: Listing) -> Iterator[list[str]]:
    if listing.actions:
        rows = (
            [a.action_id, a.experiment, hex_of(a.plan_sha256)[:12], limit_of(a), a.directory]
            for a in listing.actions
        )
        yield table([["ACTION", "EXPERIMENT", "PLAN", "LIMIT", "DIRECTORY"], *rows])
    if listing.tasks:
        rows = (
            [task.task_id, task.action.action_id, str(task.attempt), status_of(task)]
            for task in listing.tasks
        )
        yield table([["TASK", "ACTION", "ATTEMPT", "STATUS"], *rows])
    if listing.unreadable:
        yield listing.unreadable
