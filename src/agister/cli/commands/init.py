"""`agister init`."""

from pathlib import Path

from agister.cli.commands.install import offer
from agister.cli.output import (
    command_line,
    confirm,
    print_json,
    print_note,
    print_result,
    prose_on_stderr,
)
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError


def add_arguments(parser: Parser) -> None:
    about = "write this repository's test command, and its goals' setup, to .agister/"
    parser.flag("--repo", help=about)
    about = "with --repo: the test command, in place of the detected one"
    parser.value("--command", "COMMAND", about)
    parser.add_dir("with --repo: the repository that holds DIR")
    parser.flag("--yes", "-y", help="do not ask before writing")
    parser.flag("--json", help="print what changed as JSON; the plan goes to stderr")


def run(args: Arguments) -> None:
    if not args.repo and (args.command is not None or args.dir is not None):
        raise AgisterError("--command and --dir set up a repository; add --repo")
    with prose_on_stderr(args.json):
        outcome = _init_repository(args) if args.repo else _init_home(args.home_dir, yes=args.yes)
    if args.json:
        print_json(outcome)


def _init_home(home: Path, *, yes: bool) -> dict[str, object]:
    from agister.operations.setting_up.init import (
        BEST_WORKFLOW,
        DEFAULT_AGENT,
        plan_examples,
        rival_among,
    )
    from agister.runtimes import adapter_named
    from agister.settings.shipped import RUNTIMES, installed_programs

    installed = installed_programs()
    default = installed[0] if installed else "claude"
    rival = rival_among(installed, home)
    installation = plan_examples(home, default, rival)
    # The files that home keeps may not fit the rest.
    outcome = offer(installation, yes=yes, must_pass=False)
    if any(change.path == DEFAULT_AGENT for change in installation.changes):
        programs = " and ".join(installed) or "no agent CLI"
        runtime, file = RUNTIMES[default], home / DEFAULT_AGENT
        print_result(f"found {programs}; the default agent runs on {runtime} (see {file})")
    if rival != "default" and any(change.path == BEST_WORKFLOW for change in installation.changes):
        print_result(f"implement_best also tries {rival} (see {home / BEST_WORKFLOW})")
    if not installed:
        claude, codex = (
            adapter_named(name).CAPABILITIES.install for name in ("claude-code", "codex")
        )
        print_result(f"install one with `{claude}` or `{codex}`")
    print_result(f"next, in a repository: {command_line(home, 'init', '--repo')}")
    return outcome


def _init_repository(args: Arguments) -> dict[str, object]:
    from agister.operations.setting_up.init import plan_repository

    plan = plan_repository(args.home_dir, args.directory, args.command)
    if plan.warning:
        print_note(f"warning: {plan.warning}")
    for path, setup in plan.kept.items():
        print_result(f"keep (exists)  {path}")
        if setup:
            print_result(f"    the setup that fits this repository is: {setup}")
    changes = [
        {"path": str(path), "action": "add" if existing else "create"}
        for path, _, existing in plan.additions
    ]
    outcome: dict[str, object] = {"changes": changes, "kept": list(map(str, plan.kept))}
    if not plan.additions:
        print_result("nothing to write; edit that file to change the command")
        return outcome
    for path, text, existing in plan.additions:
        lines = (f"    {line}" for line in text.splitlines() if line)
        print_result("\n".join([f"{'add to ' if existing else 'create '} {path}", *lines]))
    them = "it" if len(plan.additions) == 1 else "them"
    confirm(f"Write {them}?", yes=args.yes)
    for addition in plan.additions:
        addition.write()
    example = agister_command_here("run", "implement_default", "--text", "brief=What to change")
    print_result(f"wrote {them}; next: {example}")
    return outcome
