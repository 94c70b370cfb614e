"""Every command and flag. This module imports nothing heavy, so `--help` is quick."""

import argparse
import os

from agister.common.errors import EXIT_USAGE
from agister.common.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

SCHEMA_KINDS = (
    "agent",
    "process",
    "workflow",
    "verify",
    "brief",
    "runtime",
    "test",
    "service",
    "blocks",
    "layer",
)
_EPILOG = """\
to begin:
  agister demo                       see a whole run, with no agent, key or network
  agister init && agister init --repo
  agister run implement_default --text brief="Fix the off-by-one"

exit codes: 0 completed, 1 failed, 2 interrupted, 3 refused, 4 lost,
            64 usage or invalid settings, 70 internal error, 130 stopped watching
"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> "NoReturn":
        from agister.cli.output import tell

        tell(f"{self.prog}: {message}; see `{self.prog} --help`")
        raise SystemExit(EXIT_USAGE)

    def _print_message(self, message: str, file: "Any" = None) -> None:
        """As argparse's, but a reader that has gone away is no error."""
        if file is not None:
            try:
                file.write(message)
                file.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), file.fileno())

    def group(self) -> "argparse._SubParsersAction[Parser]":
        self.set_defaults(handler=None, parser=self)
        return self.add_subparsers(metavar="COMMAND")

    def flag(self, *names: str, help: str) -> None:
        self.add_argument(*names, action="store_true", help=help)

    def value(self, name: str, metavar: str, help: str, completes: str = "", **more: "Any") -> None:
        action = self.add_argument(name, metavar=metavar, help=help, **more)
        if completes:
            vars(action)["completes"] = completes
        if completes == "directory":
            action.type = _directory

    def reads_settings(self) -> None:
        self.value("--dir", "DIR", "use the layers of a call launched in DIR", "directory")
        self.flag("--json", help="print JSON")


def _directory(text: str) -> str:
    if not text:  # as from an unset variable; falling back would act on another directory
        raise argparse.ArgumentTypeError("is empty, and must name a directory")
    return text


def _command(
    group: "argparse._SubParsersAction[Parser]", name: str, help: str, handler: str | None = None
) -> Parser:
    # An abbreviation that works today would break when a later flag shares its start.
    parser = group.add_parser(
        name, help=help, description=f"{help[0].upper()}{help[1:]}.", allow_abbrev=False
    )
    parser.set_defaults(handler=handler)
    _home(parser, argparse.SUPPRESS)
    return parser


def _home(parser: Parser, default: object) -> None:
    about = "where settings and runs are kept (default: $AGISTER_HOME, else ~/.agister)"
    parser.value("--home", "DIR", about, "directory", default=default)


def build_parser() -> Parser:
    parser = Parser(
        prog="agister",
        description="Run declared workflows of coding-agent calls in a git worktree.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"agister {VERSION}")
    _home(parser, None)
    commands = parser.group()
    _add_run(commands)
    _add_runs(commands)
    _add_settings(commands)
    _add_setup(commands)
    return parser


def _add_result_flags(command: Parser) -> None:
    command.flag("--json", help="print the whole result as JSON, not only the output")
    command.flag("--quiet", "-q", help="print no progress; warnings and errors still show")
    command.flag("--wait", help="queue for a worktree that is in use")
    command.flag("--detach", help="print the run's id once it is admitted, and leave it going")


def _add_control(runs: "argparse._SubParsersAction[Parser]", which: str) -> None:
    resume = _command(
        runs, "resume", "go on with a paused, failed, interrupted or lost run", "control:resume"
    )
    resume.value("run", "RUN", which, "run")
    resume.value("--timeout", "DURATION", "a new limit, which counts the time already used")
    resume.value("--max-cost", "USD", "a new limit, which counts what is already spent", type=float)
    resume.flag("--allow-dirty", help="go on although HEAD or the worktree has changed since")
    _add_result_flags(resume)
    verbs = {
        "cancel": "end a live run; its changes stay in the worktree",
        "pause": "let a live run start nothing new until it is resumed",
        "approve": "answer a waiting approval with yes",
        "reject": "answer a waiting approval with no",
        "message": "add to the instructions of a live run's agents, from their next turn on",
    }
    for verb, about in verbs.items():
        command = _command(runs, verb, about, "control:order")
        command.set_defaults(verb=verb)
        command.value("run", "RUN", which, "run")
        if verb == "message":
            command.value("text", "TEXT", "what to tell them")
            command.value("--step", "NAME", "only this step, or those inside it")
        elif verb in ("approve", "reject"):
            command.value("--reason", "TEXT", "recorded, and given to later steps", dest="text")
            command.value("--step", "NAME", "which approval, if several wait")


def _add_run(commands: "argparse._SubParsersAction[Parser]") -> None:
    run = _command(commands, "run", "run a workflow in this worktree", "run:run")
    many: dict[str, object] = {"action": "append", "default": []}
    run.value(
        "workflow",
        "WORKFLOW",
        "its name; `agister workflow list` shows them",
        "workflow",
        nargs="?",
    )
    run.value(
        "--param", "NAME=VALUE", "set a param; a VALUE of - reads its text from stdin", "", **many
    )
    run.value("--text", "NAME=TEXT", "give a file param's text in place of a path", "", **many)
    run.value("--dir", "DIR", "work in the worktree that holds DIR, with DIR's layers", "directory")
    _add_result_flags(run)
    run.value("--timeout", "DURATION", "stop the run after this long, such as 90s or 1h30m")
    run.value("--max-cost", "USD", "start no turn once this much is spent", type=float)
    run.value("--agent", "[NODE=]AGENT", "bind one node, or all, to another agent", "agent", **many)
    run.value("--fail-if", "EXPRESSION", "fail a completed run if this is true of `output`")
    run.flag("--allow-dirty", help="start from uncommitted changes; the patch leaves them out")
    run.value(
        "--reuse",
        "RUN",
        "run that run's request again, taking each step that has not changed; an id or a folder",
        "run",
    )
    run.flag(
        "--rewind", help="with --reuse: drop what later steps wrote, after saving a patch of it"
    )
    run.flag("--dry-run", help="spend nothing; say what would be reused, what would run, and why")
    run.value("--settings-from", "REV", "read the repository's layers from this commit")
    run.value(
        "--continue",
        "RUN",
        "go on in the session of an earlier run's one call",
        "run",
        dest="continue_run",
    )
    run.value("--goal", "RUN[:INPUT]", "record that this run serves that run's goal", "run")
    run.value("--answers", "RUN", "record that this run answers that run's judgement", "run")


def _add_runs(commands: "argparse._SubParsersAction[Parser]") -> None:
    runs = _command(commands, "runs", "list, show, steer and export runs").group()
    which = "a run's id, `last`, or a unique start or end of an id"
    listing = _command(runs, "list", "list the runs, newest first", "runs:list_runs")
    listing.value("--limit", "N", "list only the newest N", type=int)
    listing.flag("--json", help="print JSON")
    show = _command(runs, "show", "print a run's record as JSON", "runs:show")
    show.value("run", "RUN", which, "run")
    show.value("--step", "NAME", "print only this step's call")
    show.flag("--json", help="the record is always JSON")
    watch = _command(
        runs, "watch", "follow a run until it ends; Ctrl-C leaves it going", "runs:watch"
    )
    watch.value("run", "RUN", which, "run")
    export = _command(
        runs, "export", "copy runs out of the store, checking each file", "runs:export"
    )
    export.value("runs", "RUN", which, "run", nargs="+")
    export.value("--to", "DIR", "an existing directory; each run goes to DIR/<id>", "directory")
    _add_control(runs, which)


def _add_settings(commands: "argparse._SubParsersAction[Parser]") -> None:
    check = _command(
        commands, "check", "list every problem in the composed settings", "check:check"
    )
    check.flag("--tree", help="show what uses what, and which file gave which fields")
    check.flag("--probe", help="also ask each agent CLI for its version")
    check.reads_settings()
    for kind, plural in (("workflow", "workflows"), ("process", "processes"), ("agent", "agents")):
        group = _command(commands, kind, f"list or show {plural}").group()
        listing = _command(
            group, "list", f"list the {plural} that the settings define", "show:list_documents"
        )
        show = _command(group, "show", f"show one {kind} as a call would see it", "show:show")
        show.value("name", "NAME", f"the {kind}", kind)
        if kind == "workflow":
            show.flag("--mermaid", help="print its steps as a Mermaid flowchart")
        for command in (listing, show):
            command.reads_settings()
            command.set_defaults(kind=kind)
    test = _command(
        commands, "test", "run workflow tests, with scripts in place of agents", "test:test"
    )
    test.value(
        "names", "NAME", "tests, or workflows whose tests to run (default: all)", "test", nargs="*"
    )
    test.value(
        "--from", "RUN", "write a test, named NAME, that replays this run", "run", dest="from_run"
    )
    test.reads_settings()
    brief = _command(commands, "brief", "print the template of a brief form", "show:brief")
    brief.value("form", "FORM", "the name of a document in briefs/", "brief")
    brief.value("--dir", "DIR", "use the layers of a call launched in DIR", "directory")
    schema = _command(commands, "schema", "print a JSON Schema for editors", "show:schema")
    schema.value("kind", "KIND", f"one of {', '.join(SCHEMA_KINDS)}", choices=SCHEMA_KINDS)


def _add_setup(commands: "argparse._SubParsersAction[Parser]") -> None:
    init = _command(
        commands, "init", "write example settings to home, or set up a repository", "init:init"
    )
    init.flag(
        "--repo", help="write .agister/verifies/repo.yaml with this repository's test command"
    )
    init.value(
        "--command", "COMMAND", "with --repo: the test command, in place of the detected one"
    )
    init.value("--dir", "DIR", "with --repo: the repository that holds DIR", "directory")
    install = _command(
        commands, "install", "install a folder of settings into home", "install:install"
    )
    install.value("folder", "DIR", "a folder laid out like the settings", "directory", nargs="?")
    install.value("--restore", "STAMP", "undo the install that made this backup")
    for command in (init, install):
        command.flag("--yes", "-y", help="do not ask before writing")
    doctor = _command(commands, "doctor", "check git, home and the agent CLIs", "doctor:doctor")
    doctor.reads_settings()
    demo = _command(
        commands,
        "demo",
        "run implement, verify, repair and review in a scratch repository",
        "demo:demo",
    )
    about = "use the real claude or codex, which costs money, in place of a script"
    demo.value("--agent", "AGENT", about, choices=("claude", "codex"))
    completion = _command(
        commands, "completion", "print a shell's completion script", "completion:completion"
    )
    completion.value("shell", "SHELL", "bash or zsh", choices=("bash", "zsh"))
    completion.add_argument("--names", help=argparse.SUPPRESS)
    completion.add_argument("--dir", default=".", help=argparse.SUPPRESS)
