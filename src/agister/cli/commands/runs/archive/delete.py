"""`agister runs delete` and `agister runs prune`."""

from argparse import SUPPRESS
from collections.abc import Iterator

from agister.archive.delete import Deletion, DeletionPlan, delete_planned, plan_delete, plan_prune
from agister.archive.kept_forks import ForkRemoval
from agister.archive.replaced_files import CopiesRemoval
from agister.cli.options import STORED_RUN_HELP, add_filter_flags, filter_of, store_of
from agister.cli.output import confirm, print_json, print_lines, print_note, print_result, table
from agister.cli.parser import Arguments, Parser
from agister.common.exit_codes import worst_exit_code
from agister.common.text import count, unbroken
from agister.delivery.goals.store import GoalStore
from agister.record.store import Store
from agister.reports.filters import moment

_Removal = Deletion | ForkRemoval | CopiesRemoval


def add_arguments(parser: Parser) -> None:
    if parser.name == "delete":
        parser.value("runs", "RUN", STORED_RUN_HELP, "run", nargs="+")
    else:
        about = "the runs that started before a date, or longer ago than an age like 30d"
        parser.value("--older-than", "WHEN", about, required=True)
        add_filter_flags(parser, exports_help=SUPPRESS)  # parsed, so that the refusal can say why
    parser.flag("--forks", help="remove only the checkouts that the runs have kept, and no record")
    parser.flag("--yes", help="do not ask before deleting")
    parser.flag("--dry-run", help="only show what would be deleted")
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> int:
    store = store_of(args)
    plan = _plan(store, args)
    planned = _amount(plan, "planned")
    deletes = bool(planned) and not args.dry_run
    if _removals(plan) and not args.json:
        print_lines(_plan_lines(plan))
    if deletes:
        if args.json and not args.yes:
            print_note("\n".join(_plan_lines(plan)))
        place = store.home if plan.forks or plan.replaced else store.runs
        question = f"Delete {planned} from {place}, for good?"
        confirm(question, yes=args.yes, otherwise="nothing was deleted")
        plan = delete_planned(store, plan)
    entries = _removals(plan)
    for entry in entries:
        if entry.outcome in ("refused", "failed"):
            print_note(f"agister: {entry.reason}")
    if args.json:
        print_json({"runs": plan.runs, "forks": plan.forks, "replaced": plan.replaced})
    elif deletes:
        print_result(f"deleted {_amount(plan, 'deleted') or 'nothing'}")
    else:
        print_result(f"would delete {planned}" if planned else "nothing to delete")
    return worst_exit_code({entry.outcome for entry in entries})


def _plan(store: Store, args: Arguments) -> DeletionPlan:
    goals = GoalStore(store.home).all()
    open_goals = {goal.goal_id for goal in goals if goal.status not in ("done", "cancelled")}
    if args.verb == "delete":
        return plan_delete(store, args.runs, open_goals, only_forks=args.forks)
    before = moment("older_than", args.older_than)
    return plan_prune(store, filter_of(args), before, open_goals, only_forks=args.forks)


def _removals(plan: DeletionPlan) -> list[_Removal]:
    return [*plan.runs, *plan.forks, *plan.replaced]


def _amount(plan: DeletionPlan, outcome: str) -> str:
    """Put in words all that has this outcome."""
    runs = [run.bytes for run in plan.runs if run.outcome == outcome]
    forks = [folder.bytes for folder in plan.forks if folder.outcome == outcome]
    parts = [count(len(runs), "run")] if runs else []
    if forks:
        parts.append(f"{count(len(forks), 'folder')} of forks")
    if copies := [folder.bytes for folder in plan.replaced if folder.outcome == outcome]:
        parts.append(f"{count(len(copies), 'folder')} of replaced files")
    return f"{' and '.join(parts)} ({count(sum(runs + forks + copies), 'byte')})" if parts else ""


def _plan_lines(plan: DeletionPlan) -> Iterator[str]:
    runs = [_row(run, run.run_id, run.workflow or "-", run.status) for run in plan.runs]
    forks = [_row(folder, folder.path) for folder in plan.forks]
    copies = [_row(folder, folder.path) for folder in plan.replaced]
    for entry, line in zip(_removals(plan), [*table(runs), *table(forks + copies)], strict=True):
        yield line
        yield from (f"  warning: {unbroken(warning)}" for warning in entry.warnings)


def _row(entry: _Removal, *names: str) -> tuple[str, ...]:
    action = "keep" if entry.reason else "delete"
    return action, *names, entry.reason or count(entry.bytes, "byte")
