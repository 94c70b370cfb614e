"""`agister init`."""

import shutil
from argparse import Namespace
from pathlib import Path

from agister.cli.commands.init_repository import init_repository
from agister.cli.commands.init_repository import verify_document as verify_document
from agister.cli.commands.install import offer
from agister.cli.output import command_line, print_result
from agister.cli.parser import Parser
from agister.common.errors import AgisterError
from agister.common.home import find_home
from agister.runtimes import adapter_named
from agister.settings.install import Installation, plan_init

EXAMPLES = Path(__file__).parents[2] / "examples"
RUNTIMES = {"claude": "claude-code", "codex": "codex"}
# Aider is left out: it has no shell, which the implementer requires.
OTHERS = ("opencode", "pi", "gemini", "vibe")
DEFAULT_AGENT = "agents/default.yaml"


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
        init_repository(Path(args.dir or "."), args.command, home, yes=args.yes)
    elif args.command is not None or args.dir is not None:
        raise AgisterError("--command and --dir set up a repository; add --repo")
    else:
        _init_home(home, yes=args.yes)
    return 0


def plan_examples(home: Path, default: str) -> Installation:
    runtime = f"runtime: {RUNTIMES.get(default, default)}"
    text = (EXAMPLES / DEFAULT_AGENT).read_text().replace("runtime: claude-code", runtime)
    return plan_init(home, EXAMPLES, {DEFAULT_AGENT: text.encode()})


def _init_home(home: Path, *, yes: bool) -> None:
    installed = [name for name in (*RUNTIMES, *OTHERS) if shutil.which(name)]
    default = installed[0] if installed else "claude"
    installation = plan_examples(home, default)
    offer(installation, yes=yes, must_pass=False)  # the files that home keeps may not fit the rest
    if any(change.path == DEFAULT_AGENT for change in installation.changes):
        found = " and ".join(installed) or "no agent CLI"
        runtime = RUNTIMES.get(default, default)
        print_result(
            f"found {found}; the default agent runs on {runtime} (see {home / DEFAULT_AGENT})"
        )
    if not installed:
        commands = (f"`{adapter_named(runtime).FACTS.install}`" for runtime in RUNTIMES.values())
        print_result(f"install one with {' or '.join(commands)}")
    print_result(f"next, in a repository: {command_line(home, 'init', '--repo')}")
