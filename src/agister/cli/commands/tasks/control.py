"""`agister tasks submit`, `approve`, `deny`, `start`, `cancel`, `resume` and `retry`."""

from agister.cli.commands.tasks.display import TASK_HELP, report
from agister.cli.parser import Arguments, Parser
from agister.experiments.tasks import control
from agister.experiments.tasks.model import Task
from agister.experiments.tasks.store import TaskStore
from agister.experiments.tasks.view import task_view
from agister.operations.tasks.requests import cancel_task, start_task, submit_task


def add_arguments(parser: Parser) -> None:
    if parser.name == "submit":
        parser.value("action", "ACTION", "a registered action")
        parser.value("key", "KEY", "any text; the same key gives the same task")
    else:
        parser.value("task", "TASK", TASK_HELP)
        parser.value("--attempt", "N", "the attempt that you saw", type=int, required=True)
    if parser.name in ("approve", "deny"):
        parser.value("--plan-sha256", "DIGEST", "that of the plan you reviewed", required=True)
    if parser.name == "resume":
        about = "a new limit for the task, which counts what is already spent"
        parser.value("--max-cost", "USD", about, type=float)
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> None:
    store = TaskStore(args.home_dir)
    report(store.home, task_view(store, _carry_out(store, args)), as_json=args.json)


def _carry_out(store: TaskStore, args: Arguments) -> Task:
    if args.verb == "submit":
        return submit_task(store, args.action, args.key)
    task_id, attempt = store.find(args.task), args.attempt
    if args.verb in ("approve", "deny"):
        approved = args.verb == "approve"
        return control.decide(store, task_id, attempt, args.plan_sha256, approved=approved)
    if args.verb in ("start", "resume"):
        resume = args.verb == "resume"
        cap = args.max_cost if resume else None
        return start_task(
            store, task_id, attempt, resume=resume, max_cost_usd=cap, typed_home=args.home
        )
    if args.verb == "cancel":
        return cancel_task(store, task_id, attempt)
    return control.retry(store, task_id, attempt)
