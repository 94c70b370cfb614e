"""`agister guard manifest`."""

from agister.cli.commands.guard.shared import add_subject_flags, print_guard, subject_of
from agister.cli.output import print_report, table
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError
from agister.guards.manifest.rules import RULES


def add_arguments(parser: Parser) -> None:
    parser.flag("--apply", help="write the files that are missing or out of date")
    parser.flag("--force", help="with --apply: also replace what a person wrote, and save a copy")
    parser.flag("--rules", help="list the rules, with the severity and reason of each")
    add_subject_flags(parser)


def run(args: Arguments) -> int:
    if args.force and not args.apply:
        raise AgisterError("--force only changes what --apply does", "pass both")
    if args.apply and args.rules:
        raise AgisterError("--apply writes to the worktree, and cannot go with --rules", "pass one")
    if args.rules:
        rows = table((rule.id, rule.severity, rule.reason) for rule in RULES)
        print_report({"schema": "agister.guard.rules/v1", "rules": RULES}, rows, as_json=args.json)
        return 0
    from agister.guards.manifest.apply import apply
    from agister.guards.manifest.guard import check
    from agister.guards.running import without_ignored

    subject = subject_of(args)
    report = apply(subject, force=args.force) if args.apply else check(subject)
    changes = (
        (change.action, change.path, f"(saved as {change.saved})" if change.saved else "")
        for change in report.changes
    )
    return print_guard(without_ignored(report, subject), args, table(changes))
