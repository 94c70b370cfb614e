"""`agister tasks reconcile`."""

from msgspec import structs

from agister.cli.commands.tasks.display import TASK_HELP, advise, task_lines
from agister.cli.output import print_note, print_report
from agister.cli.parser import Arguments, Parser
from agister.common.exit_codes import EXIT_CODES
from agister.common.text import count, unbroken
from agister.experiments.tasks.control import reconcile
from agister.experiments.tasks.store import TaskStore
from agister.experiments.tasks.view import task_view


def add_arguments(parser: Parser) -> None:
    parser.value("task", "TASK", TASK_HELP)
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> int:
    store = TaskStore(args.home_dir)
    task, evidence = reconcile(store, store.find(args.task))
    view = task_view(store, task)
    lines = [
        *task_lines(view),
        f"{count(len(evidence.receipts), 'receipt')} verified;"
        f" {count(evidence.ungraded, 'run')} without a verified grade",
        *(f"damaged: {unbroken(problem)}" for problem in evidence.problems),
    ]
    print_report(structs.asdict(view) | {"evidence": evidence}, lines, as_json=args.json)
    if evidence.problems:
        print_note("restore those files of the bundle from a copy, or retry the task")
        return EXIT_CODES["failed"]
    advise(store.home, view, is_reconciled=True)
    return 0
