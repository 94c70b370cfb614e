"""`agister guard skills`."""

from agister.cli.commands.guard.shared import add_subject_flags, print_guard, subject_of
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError


def add_arguments(parser: Parser) -> None:
    parser.flag("--apply", help="bring the mirrors up to date, but leave hand edits")
    parser.flag("--force", help="with --apply, save each hand edit and then replace or delete it")
    add_subject_flags(parser)


def run(args: Arguments) -> int:
    from msgspec import structs

    from agister.common.text import unbroken
    from agister.guards.running import without_ignored
    from agister.guards.skills.apply import apply_mirrors
    from agister.guards.skills.guard import check

    if args.force and not args.apply:
        raise AgisterError("--force changes nothing by itself", "add --apply")
    if args.apply and (args.staged or args.staged_before):
        raise AgisterError("--apply writes the worktree, not the index", "leave out --staged")
    changes = apply_mirrors(subject_of(args), force=args.force) if args.apply else []
    subject = subject_of(args)
    report = structs.replace(without_ignored(check(subject), subject), changes=tuple(changes))
    lines = [f"{mirror.path} mirrors {mirror.canonical}" for mirror in report.mirrors]
    if args.apply and report.skills and not report.mirrors:
        lines.append("no mirror yet; name one, such as .agents/skills, in `skills.mirrors`")
    for change in changes:
        saved = f" (saved as {change.saved})" if change.saved else ""
        lines.append(f"{change.action} {change.path}{saved}")
    return print_guard(report, args, map(unbroken, lines))
