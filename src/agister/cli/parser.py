"""The commands. Only the one that is typed is imported, so that start-up stays quick."""

import argparse
import os
import sys
from importlib import import_module

from agister.common.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from pathlib import Path
    from typing import Any, NoReturn

# By name: the module of `commands` that holds the command, and what it does.
_COMMANDS = {
    "run": ("run", "run a workflow in this worktree"),
    "exec": ("exec", "run any command, and record it as a run"),
    "chat": ("chat", "talk to an agent in its own terminal program, and record it as a run"),
    "runs": ("runs", "list, steer, question and export runs"),
    "ps": ("ps", "list the live programs of all runs, and what waits"),
    "gate": ("gate", "take one step from an issue to reviewed commits"),
    "goals": ("goals", "queue requests, work on them, and accept their branches"),
    "tasks": ("tasks", "run registered experiments in the background, once they are approved"),
    "council": ("council", "have several agents argue to a text that they sign"),
    "knowledge": ("knowledge", "keep documents for councils to search"),
    "experiment": ("experiment", "compare prompts, models or workflows on your own tasks"),
    "guard": ("guard", "check that a repository is fit for agents"),
    "route": ("guard.route", "pick the runbooks, skills and checks that a task needs"),
    "impact": ("guard.impact", "map a change to its risk, its gates and the tests to run"),
    "serve": ("serve", "see and steer runs in a browser, or over HTTP"),
    "tokens": ("tokens", "make, list and revoke tokens for the web app and its API"),
    "mcp": ("mcp", "serve runs and workflows to an agent, over MCP on stdio"),
    "check": ("check", "list every problem in the composed settings"),
    "workflow": ("settings", "list or show workflows, or start a new one"),
    "process": ("settings", "list or show processes"),
    "agent": ("settings", "list or show agents"),
    "test": ("test", "run workflow tests, with scripts in place of agents"),
    "brief": ("brief", "print the template of a brief form"),
    "schema": ("schema", "print a JSON Schema for editors"),
    "init": ("init", "write example settings to home, or set up a repository"),
    "install": ("install", "install a folder of settings into home"),
    "doctor": ("doctor", "check git, home and the agent CLIs"),
    "demo": ("demo", "run implement, verify, repair and review in a scratch repository"),
    "completion": ("completion", "print a shell's completion script"),
}
_EPILOG = """\
to begin:
  agister demo                       see a whole run, with no agent, key or network
  agister init && agister init --repo
  agister run implement_default --text brief="Fix the off-by-one"

exit codes: 0 completed, 1 failed, 2 interrupted, 3 refused, 4 lost,
            64 usage or invalid settings, 70 internal error, 130 stopped watching
"""


def _formatter(prog: str) -> argparse.HelpFormatter:
    """Find the width here, as argparse would import shutil for it, which is slow."""
    try:
        columns = int(os.environ.get("COLUMNS") or os.get_terminal_size(1).columns) or 80
    except (OSError, ValueError):
        columns = 80
    return argparse.RawDescriptionHelpFormatter(prog, width=columns - 2)


class UsageError(Exception):
    """A command line that does not parse."""

    def __init__(self, command: str, message: str) -> None:
        super().__init__(f"{message}; see `{command} --help`")
        self.command = command


class Arguments(argparse.Namespace):
    """The parsed arguments of a command."""

    home: str | None = None  # as it was typed
    json = False
    json_before = False  # --json came before the command's name

    @property
    def home_dir(self) -> "Path":
        from agister.common.home import find_home

        return find_home(self.home)

    @property
    def directory(self) -> "Path":
        from pathlib import Path

        return Path(self.dir or ".")


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: "Any") -> None:
        # An abbreviation that works today would break when a later flag shares its start.
        super().__init__(formatter_class=_formatter, allow_abbrev=False, **options)
        # Completion reads these two, since argparse has no public list of either.
        self.values: list[argparse.Action] = []
        self.commands: list[Parser] = []
        self.name = self.prog.rpartition(" ")[2]
        self._module: str | None = None  # the one that defines this command, until it is loaded
        self._add_parser: Callable[..., Parser] | None = None

    def load(self) -> None:
        """Import this command's module, and let it add its arguments."""
        if self._module is not None:
            module, self._module = import_module(self._module), None
            self.set_defaults(handler=getattr(module, "run", None))
            module.add_arguments(self)

    def walk(self) -> "Iterator[Parser]":
        """Yield this parser and those of all the commands below it."""
        yield self
        for command in self.commands:
            yield from command.walk()

    def parse_known_args(self, args: "Any" = None, namespace: "Any" = None) -> "Any":
        self.load()  # argparse calls this method only on the command that was typed
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> "NoReturn":
        raise UsageError(self.prog, message)

    def exit(self, status: int = 0, message: str | None = None) -> "NoReturn":
        """Flush the help or the version, so that a reader that has gone away is no error."""
        if sys.stdout is not None:
            try:
                sys.stdout.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        super().exit(status, message)

    def add_command(self, name: str, help: str) -> "Parser":
        if self._add_parser is None:
            self.set_defaults(handler=None, parser=self)
            # Not as `json`, which the default of the command's own flag would overwrite.
            self.add_argument(
                "--json",
                action="store_true",
                default=argparse.SUPPRESS,
                dest="json_before",
                help="have the command print JSON",
            )
            self._add_parser = self.add_subparsers(metavar="COMMAND", prog=self.prog).add_parser
        command = self._add_parser(name, help=help, description=f"{help[0].upper()}{help[1:]}.")
        command.set_defaults(verb=name)
        _add_home_flag(command, argparse.SUPPRESS)
        self.commands.append(command)
        return command

    def add_commands(self, package: str, commands: "Mapping[str, tuple[str, str]]") -> None:
        """Add commands by name, each with its module in `package` and its help."""
        for name, (module, help) in commands.items():
            self.add_command(name, help)._module = f"{package}.{module}"

    def flag(self, *names: str, help: str) -> None:
        self.add_argument(*names, action="store_true", help=help)

    def value(self, name: str, metavar: str, help: str, completes: str = "", **more: "Any") -> None:
        """Add an argument with a value. `completes` is `directory`, `file` or a kind of name."""
        action = self.add_argument(name, metavar=metavar, help=help, **more)
        self.values.append(action)
        if completes:
            vars(action)["completes"] = completes
        if completes == "directory":
            action.type = _directory

    def many(self, name: str, metavar: str, help: str, completes: str = "") -> None:
        self.value(name, metavar, help, completes, action="append", default=[])

    def add_result_flags(self) -> None:
        self.flag("--json", help="print the whole result as JSON, not only the output")
        self.flag("--quiet", "-q", help="print no progress; warnings and errors still show")
        self.flag("--wait", help="queue for a worktree that is in use")
        self.flag("--detach", help="print the run's id once it is admitted, and leave it going")

    def add_session_flags(self) -> None:
        self.flag("--wait", help="queue for a worktree that is in use")
        self.flag("--no-sandbox", help="go on without the sandbox that the agent would have")
        self.flag("--json", help="print the result as JSON, once the session has ended")

    def add_label_flags(self) -> None:
        self.value("--label", "TEXT", "a name for the run, shown in listings")
        self.many("--tag", "TAG", "a word to find the run by; repeat for more")
        self.many("--metadata", "KEY=VALUE", "a fact to find the run by; repeat for more")

    def add_dir(self, help: str = "use the layers of a call launched in DIR") -> None:
        self.value("--dir", "DIR", help, "directory")

    def add_dir_and_json(self) -> None:
        self.add_dir()
        self.flag("--json", help="print JSON")


def _directory(text: str) -> str:
    if not text:  # as from an unset variable; falling back would act on another directory
        raise argparse.ArgumentTypeError("is empty, and must name a directory")
    return text


def _add_home_flag(parser: Parser, default: object) -> None:
    about = "where settings and runs are kept (default: $AGISTER_HOME, else ~/.agister)"
    parser.value("--home", "DIR", about, "directory", default=default)


def build_parser(*, lazy: bool = False) -> Parser:
    """Build the parser of every command. A `lazy` one loads only the command that it parses."""
    parser = Parser(
        prog="agister",
        description="Run declared workflows of coding-agent calls in a git worktree.",
        epilog=_EPILOG,
    )
    parser.add_argument("--version", action="version", version=f"agister {VERSION}")
    _add_home_flag(parser, None)
    parser.add_commands("agister.cli.commands", _COMMANDS)
    if not lazy:
        for command in parser.walk():
            command.load()
    return parser
