"""`agister runs delete` and `agister runs prune`."""

from argparse import SUPPRESS
from collections.abc import Iterator

from agister.archive.delete import Deletion, delete_planned, plan_delete, plan_prune
from agister.cli.options import STORED_RUN_HELP, add_filter_flags, filter_of, store_of
from agister.cli.output import confirm, print_json, print_lines, print_note, print_result, table
from agister.cli.parser import Arguments, Parser
from agister.common.exit_codes import worst_exit_code
from agister.common.text import count
from agister.reports.filters import moment


def add_arguments(parser: Parser) -> None:
    if parser.name == "delete":
        parser.value("runs", "RUN", STORED_RUN_HELP, "run", nargs="+")
    else:
        about = "the runs that started before a date, or longer ago than an age like 30d"
        parser.value("--older-than", "WHEN", about, required=True)
        add_filter_flags(parser, exports_help=SUPPRESS)  # parsed, so that the refusal can say why
    parser.flag("--yes", help="do not ask before deleting")
    parser.flag("--dry-run", help="only show what would be deleted")
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> int:
    store = store_of(args)
    if args.verb == "delete":
        runs = plan_delete(store, args.runs)
    else:
        before = moment("older_than", args.older_than)
        runs = plan_prune(store, filter_of(args), before)
    planned = [run for run in runs if run.outcome == "planned"]
    deletes = bool(planned) and not args.dry_run
    if runs and not args.json:
        print_lines(_plan_lines(runs))
    if deletes:
        if args.json and not args.yes:
            print_note("\n".join(_plan_lines(runs)))
        question = f"Delete {_amount(planned)} from {store.runs}, for good?"
        confirm(question, yes=args.yes, otherwise="nothing was deleted")
        runs = list(delete_planned(store, runs))
    for run in runs:
        if run.outcome in ("refused", "failed"):
            print_note(f"agister: {run.reason}")
    if args.json:
        print_json({"runs": runs})
    elif deletes:
        print_result(f"deleted {_amount([run for run in runs if run.outcome == 'deleted'])}")
    else:
        print_result(f"would delete {_amount(planned)}" if planned else "nothing to delete")
    return worst_exit_code({run.outcome for run in runs})


def _amount(runs: list[Deletion]) -> str:
    return f"{count(len(runs), 'run')} ({count(sum(run.bytes for run in runs), 'byte')})"


def _plan_lines(runs: list[Deletion]) -> Iterator[str]:
    rows = []
    for run in runs:
        action = "keep" if run.reason else "delete"
        detail = run.reason or count(run.bytes, "byte")
        rows.append((action, run.run_id, run.workflow or "-", run.status, detail))
    for run, line in zip(runs, table(rows), strict=True):
        yield line
        yield from (f"  warning: {warning}" for warning in run.warnings)
