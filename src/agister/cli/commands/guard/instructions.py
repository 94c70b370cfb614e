"""`agister guard instructions`."""

from agister.cli.commands.guard.shared import add_subject_flags, print_guard, subject_of
from agister.cli.parser import Arguments, Parser


def add_arguments(parser: Parser) -> None:
    add_subject_flags(parser)


def run(args: Arguments) -> int:
    from agister.common.text import count, unbroken
    from agister.guards.instructions.guard import check
    from agister.guards.running import without_ignored

    subject = subject_of(args)
    report = without_ignored(check(subject), subject)
    lines = []
    for file in report.files:
        sizes = f"{count(file.lines, 'line')}, {count(len(file.headings), 'heading')}"
        about = f"a link to {file.link_to}" if file.link_to else f"{sizes}, {file.digest[:19]}"
        lines.append(unbroken(f"{file.path}: {about}"))
    return print_guard(report, args, lines)
