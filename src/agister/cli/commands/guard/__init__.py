"""The commands under `agister guard`. `agister route` and `agister impact` live here too."""

from agister.cli.commands.guard.shared import print_guard, subject_of
from agister.cli.output import table
from agister.cli.parser import Arguments, Parser

# By name: the module that holds the command, and what it does.
_COMMANDS = {
    "instructions": ("instructions", "check AGENTS.md, CLAUDE.md and files like them"),
    "commits": ("commits", "check that commits on an agent's branch are named as an agent's"),
    "skills": ("skills", "check the skills and their mirrors, or bring the mirrors up to date"),
    "manifest": ("manifest", "check or write the capability manifest and the files made from it"),
    "install": ("install", "run the guards from git's hooks, beside your own hooks"),
}


def add_arguments(parser: Parser) -> None:
    parser.add_commands(__name__, _COMMANDS)
    parser.set_defaults(handler=run, dir=None)
    # These have names of their own, since a command's defaults would overwrite them.
    about = "look at the files as they are staged, not at the worktree"
    parser.add_argument("--staged", action="store_true", dest="staged_before", help=about)
    parser.flag("--new", help="with no command: leave out the issues that HEAD has too")
    about = "look at the repository that holds DIR"
    parser.value("--dir", "DIR", about, "directory", dest="dir_before")


def run(args: Arguments) -> int:
    from agister.guards.every_guard import run_every_guard

    report = run_every_guard(subject_of(args, every_guard=True), only_new=args.new)
    rows = [(name, each.status, each.summary) for name, each in report.guards.items()]
    return print_guard(report, args, table(rows))
