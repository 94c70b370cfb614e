"""The page of commands. It lays out the flags itself, as argparse's layout varies with Python."""

import argparse
from collections.abc import Iterator

from agister.cli.parser import Parser, build_parser
from tools.reference.markdown import link, prose, table

_INTRODUCTION = """\
Every command, with its arguments and flags. [The command line](command-line.md) has the exit codes
and the ways to name a run. Each command links to the page that says how it behaves."""
# By page: the commands, or groups of commands, whose behaviour it describes.
_PAGES = {
    "capacity.md": "ps",
    "command-line.md": "run, runs show, runs watch, init, install, doctor, demo, completion",
    "comparing-runs.md": "runs diff, runs lineage, runs stats",
    "council-deliverables.md": "runs render",
    "councils.md": "council",
    "events-logs-patches.md": "runs events, runs ledger, runs logs, runs patch, runs prompt",
    "exec.md": "exec",
    "knowledge.md": "knowledge",
    "experiment-grading.md": "experiment verify",
    "experiment-runs.md": "experiment run",
    "experiment-statistics.md": "experiment compare",
    "experiments.md": "experiment list, experiment prepare",
    "experiment-mining.md": "experiment mine",
    "finding-runs.md": "runs list",
    "fixing-findings.md": "runs fix",
    "following-pull-requests.md": "goals sync",
    "forks.md": "runs apply",
    "gate.md": "gate",
    "goals.md": "goals",
    "guard-commits.md": "guard commits",
    "guard-hooks.md": "guard install",
    "guard-instructions.md": "guard instructions",
    "guard-manifest.md": "guard manifest",
    "guard-skills.md": "guard skills",
    "guards.md": "guard",
    "impact.md": "impact",
    "route.md": "route",
    "handoff-and-next-steps.md": "runs handoff, runs next, runs context",
    "interactive-sessions.md": "runs open, chat",
    "mcp.md": "mcp",
    "pull-requests.md": "goals publish",
    "reports.md": "runs report",
    "resume-and-control.md": "runs resume, runs cancel, runs pause, runs approve, runs reject, "
    "runs message",
    "settings.md": "check, workflow, process, agent, brief, schema",
    "tasks.md": "tasks",
    "tokens.md": "tokens",
    "traces.md": "runs trace",
    "verify-export-delete.md": "runs verify, runs export, runs delete, runs prune",
    "web-app.md": "serve",
    "workflow-tests.md": "test",
    "workflows.md": "workflow new",
}
_PAGE_OF = {name: page for page, names in _PAGES.items() for name in names.split(", ")}


def blocks() -> Iterator[str]:
    root = build_parser()
    commands = list(_leaves(root))
    yield from ("# Commands", _INTRODUCTION)
    yield table(["Command", "Does"], [(link(f"`{c.prog}`"), _summary(c)) for c in commands])
    yield "## Flags of every command"
    yield "`--help` or `-h` prints a command's help, and `agister --version` the version."
    yield _flag_table([action for action in _arguments(root) if action.dest == "home"])
    for command in commands:
        arguments = [action for action in _arguments(command) if action.dest != "home"]
        yield f"## `{command.prog}`"
        yield f"{_summary(command)} See [how it behaves]({_page(command)})."
        yield f"```text\n{_usage(command, arguments)}\n```"
        if arguments:
            yield _flag_table(arguments)


def _leaves(parser: Parser) -> Iterator[Parser]:
    if not parser.commands or parser.get_default("handler"):
        yield parser
    for command in parser.commands:
        yield from _leaves(command)


def _summary(command: Parser) -> str:
    return prose(command.description or "")


def _page(command: Parser) -> str:
    name = command.prog.removeprefix("agister ")
    page = _PAGE_OF.get(name) or _PAGE_OF.get(name.split()[0])
    if page is None:
        raise SystemExit(f"{__file__}: _PAGES names no page for `{command.prog}`")
    return page


def _arguments(parser: Parser) -> list[argparse.Action]:
    """What the help shows, positional arguments first. argparse has no public list of them."""
    shown = [a for a in parser._actions if a.help != argparse.SUPPRESS and a.dest != "help"]
    return sorted(shown, key=lambda action: bool(action.option_strings))


def _spellings(action: argparse.Action) -> list[str]:
    if not action.option_strings:
        return [str(action.metavar)]
    value = "" if action.nargs == 0 else f" {action.metavar}"
    return [flag + value for flag in action.option_strings]


def _usage(command: Parser, arguments: list[argparse.Action]) -> str:
    words = [command.prog]
    if any(action.option_strings and not action.required for action in arguments):
        words.append("[flags]")
    forms = {"?": "[{}]", "*": "[{}...]", "+": "{}...", argparse.REMAINDER: "-- {}..."}
    for action in arguments:
        if not action.option_strings or action.required:
            words.append(forms.get(str(action.nargs), "{}").format(_spellings(action)[0]))
    return " ".join(words)


def _flag_table(arguments: list[argparse.Action]) -> str:
    rows = []
    for action in arguments:
        meaning = prose(action.help or "")
        if action.option_strings and action.default == [] and "repeat" not in meaning:
            meaning += "; may be repeated"
        rows.append((", ".join(f"`{word}`" for word in _spellings(action)), meaning))
    return table(["Argument", "Meaning"], rows)
