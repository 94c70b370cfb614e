"""`agister route`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from agister.cli.commands.guard.shared import add_subject_flags, print_guard, subject_of
from agister.cli.output import print_lines, print_note, table
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError

if TYPE_CHECKING:
    from agister.guards.route.model import Route


def add_arguments(parser: Parser) -> None:
    about = "the files or folders that the task is about; they need not exist yet"
    parser.value("--files", "PATH", about, "file", nargs="*", action="extend", default=[])
    parser.value("--prompt", "TEXT", "what the task is", default="")
    parser.value("--profile", "NAME", "use this profile of guards.yaml")
    parser.flag("--pack", help="print the text that an agent would get, not the reasons for it")
    parser.flag("--check", help="check the rules in guards.yaml, and pick nothing")
    add_subject_flags(parser)


def run(args: Arguments) -> int:
    from agister.guards.report import issue_lines
    from agister.guards.route.guard import commands_of
    from agister.guards.route.model import Task
    from agister.guards.route.picking import route
    from agister.guards.running import without_ignored

    if args.check and (args.files or args.prompt or args.profile or args.pack):
        fix = "leave out --files, --prompt, --profile and --pack"
        raise AgisterError("--check looks at all the rules, and takes no task", fix)
    if args.check:
        return _check(args)
    subject = subject_of(args)
    files = [_from_root(name, args.directory, subject.tree.root) for name in args.files if name]
    task = Task(files, args.prompt, args.profile)
    report = without_ignored(route(subject, task, commands_of(subject)), subject)
    if args.json or not args.pack:
        return print_guard(report, args, _lines(report))
    for line in issue_lines(report.issues):
        print_note(line)
    print_lines(report.pack.removesuffix("\n").split("\n"))
    return 1 if report.status == "fail" else 0


def _check(args: Arguments) -> int:
    from agister.engine.guarding.subject import InvalidRules
    from agister.guards.route.guard import report_invalid
    from agister.guards.running import run_guard

    try:
        report = run_guard("route", subject_of(args))
    except InvalidRules as error:
        report = report_invalid(error.problems, error.root)
    return print_guard(report, args)


def _from_root(name: str, directory: Path, root: Path) -> str:
    typed = Path(os.path.normpath(directory.resolve() / name))
    for path in (typed, Path(os.path.realpath(typed))):  # the root may be reached by a link
        if path.is_relative_to(root):
            return "/".join(path.relative_to(root).parts)
    raise AgisterError(f"{name} is outside the repository {root}", "name a path in it")


def _lines(report: "Route") -> Iterator[str]:
    from agister.common.text import listing, one_line

    for title, items in (("picked", report.picked), ("dropped", report.dropped)):
        rows = [
            (
                item.kind,
                item.path or one_line(item.name),
                "" if item.tokens is None else f"{item.tokens:>6,} tokens",
                "; ".join(filter(None, (item.dropped_because, *item.why))),
            )
            for item in items
        ]
        if rows:
            yield from (f"{title}:", *table(rows, "  "))
    if report.dropped_rules:
        yield f"rules past the profile's max_rules: {listing(report.dropped_rules)}"
