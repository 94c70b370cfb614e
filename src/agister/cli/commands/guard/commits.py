"""`agister guard commits`."""

import os
import sys
from typing import TYPE_CHECKING

from agister.cli.commands.guard.shared import print_guard, subject_of
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError

if TYPE_CHECKING:
    from agister.guards.commits.pushes import Update

_LIMIT, _MAX_LIMIT = 30, 1000


def add_arguments(parser: Parser) -> None:
    about = "a branch, or START..END (default: the current branch's own commits)"
    parser.value("range", "RANGE", about, nargs="?")
    parser.flag("--config", help="check the names that the next commit would have")
    about = "check what a push would send, from the stdin of git's pre-push hook"
    parser.value("--pre-push", "REMOTE", about, nargs="?", const="")
    parser.flag("--inventory", help="list the forge's merged pull requests by who made them")
    parser.value("--limit", "N", f"how many of those to list (default: {_LIMIT})", type=int)
    parser.value("--branch", "NAME", "take RANGE or --config to be on this branch")
    parser.add_dir("look at the repository that holds DIR")
    parser.flag("--json", help="print JSON")


def run(args: Arguments) -> int:
    from agister.guards.commits import guard, pushes
    from agister.guards.running import without_ignored

    _require_one_mode(args)
    subject = subject_of(args)
    repository, rules = subject.repository, subject.rules.commits
    if args.inventory:
        from agister.delivery.provenance.inventory import inventory_lines, take_inventory

        inventory = take_inventory(
            args.directory.absolute(), args.home_dir, rules, args.limit or _LIMIT
        )
        return print_guard(inventory, args, inventory_lines(inventory))
    if args.config:
        report = guard.check_config(repository, rules, args.branch)
    elif args.pre_push is not None:
        remote = args.pre_push or os.environ.get("PRE_COMMIT_REMOTE_NAME", "")
        tips = pushes.pushed_tips(repository, rules, _updates(), remote)
        report = guard.check_tips(repository, rules, tips)
    else:
        report = guard.check_range(repository, rules, args.range or "HEAD", args.branch)
    return print_guard(without_ignored(report, subject), args)


def _require_one_mode(args: Arguments) -> None:
    modes = {
        "RANGE": args.range is not None,
        "--config": args.config,
        "--pre-push": args.pre_push is not None,
        "--inventory": args.inventory,
    }
    if len(given := [name for name, is_given in modes.items() if is_given]) > 1:
        raise AgisterError(f"{' and '.join(given)} ask for different things", "give only one")
    if args.range == "":
        raise AgisterError("RANGE is empty", "name a branch or START..END, or leave it out")
    if args.branch is not None and (args.inventory or args.pre_push is not None):
        raise AgisterError(f"{given[0]} finds the branches by itself", "leave out --branch")
    if args.limit is not None and not (args.inventory and 0 < args.limit <= _MAX_LIMIT):
        raise AgisterError(f"--limit takes 1 to {_MAX_LIMIT}, and goes only with --inventory")


def _updates() -> "list[Update]":
    from agister.guards.commits.pushes import updates_in_lines, updates_in_variables

    if updates := updates_in_variables(os.environ):
        return updates
    if sys.stdin is None or sys.stdin.isatty():
        raise AgisterError("--pre-push reads the stdin of git's hook", "by hand, give a RANGE")
    return updates_in_lines(os.fsdecode(sys.stdin.buffer.read()))
