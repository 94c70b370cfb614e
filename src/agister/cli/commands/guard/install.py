"""`agister guard install`."""

from agister.cli.commands.guard.shared import print_guard
from agister.cli.output import table
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError
from agister.common.files import require_directory
from agister.guards.hooks.install import install
from agister.worktree.git import find_repository


def add_arguments(parser: Parser) -> None:
    parser.flag("--uninstall", help="take the guards out, and leave each hook as it was before")
    parser.add_dir("change the hooks of the repository that holds DIR")
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> int:
    # No settings are read, so that the hooks can be taken out while guards.yaml is broken.
    require_directory(args.directory)
    if (repository := find_repository(args.directory)) is None:
        raise AgisterError(f"{args.directory.resolve()} is not in a git repository", "go to one")
    report = install(repository, undo=args.uninstall)
    return print_guard(report, args, table((hook.action, hook.path) for hook in report.hooks))
