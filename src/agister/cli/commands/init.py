"""`agister init`."""

from argparse import Namespace
from pathlib import Path

from agister.cli.commands.install import offer
from agister.cli.output import command_line, confirm, print_note, print_result
from agister.cli.parser import Parser
from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError
from agister.common.home import find_home
from agister.operations.init import (
    DEFAULT_AGENT,
    RUNTIMES,
    RepositorySetup,
    installed_agents,
    plan_examples,
    plan_repository,
)
from agister.runtimes import adapter_named


def add_arguments(parser: Parser) -> None:
    parser.flag(
        "--repo", help="write this repository's test command, and its goals' setup, to .agister/"
    )
    parser.value(
        "--command", "COMMAND", "with --repo: the test command, in place of the detected one"
    )
    parser.value("--dir", "DIR", "with --repo: the repository that holds DIR", "directory")
    parser.flag("--yes", "-y", help="do not ask before writing")


def run(args: Namespace) -> int:
    home = find_home(args.home)
    if args.repo:
        _init_repository(plan_repository(home, Path(args.dir or "."), args.command), yes=args.yes)
    elif args.command is not None or args.dir is not None:
        raise AgisterError("--command and --dir set up a repository; add --repo")
    else:
        _init_home(home, yes=args.yes)
    return 0


def _init_home(home: Path, *, yes: bool) -> None:
    installed = installed_agents()
    default = installed[0] if installed else "claude"
    installation = plan_examples(home, default)
    offer(installation, yes=yes, must_pass=False)  # the files that home keeps may not fit the rest
    if any(change.path == DEFAULT_AGENT for change in installation.changes):
        programs = " and ".join(installed) or "no agent CLI"
        runtime = RUNTIMES[default]
        print_result(
            f"found {programs}; the default agent runs on {runtime} (see {home / DEFAULT_AGENT})"
        )
    if not installed:
        commands = (
            f"`{adapter_named(runtime).FACTS.install}`" for runtime in ("claude-code", "codex")
        )
        print_result(f"install one with {' or '.join(commands)}")
    print_result(f"next, in a repository: {command_line(home, 'init', '--repo')}")


def _init_repository(plan: RepositorySetup, *, yes: bool) -> None:
    if plan.warning:
        print_note(f"warning: {plan.warning}")
    for path, setup in plan.kept.items():
        print_result(f"keep (exists)  {path}")
        if setup:
            print_result(f"    the setup that fits this repository is: {setup}")
    if not plan.additions:
        print_result("nothing to write; edit that file to change the command")
        return
    for path, text, existing in plan.additions:
        lines = (f"    {line}" for line in text.splitlines() if line)
        print_result("\n".join([f"{'add to ' if existing else 'create '} {path}", *lines]))
    them = "it" if len(plan.additions) == 1 else "them"
    confirm(f"Write {them}?", yes=yes)
    for addition in plan.additions:
        addition.write()
    example = agister_command_here("run", "implement_default", "--text", "brief=What to change")
    print_result(f"wrote {them}; next: {example}")
