"""`agister goals add`."""

import sys
from pathlib import Path

from agister.cli.commands.goals.control import report
from agister.cli.output import print_note, print_result
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError, reason
from agister.common.files import decode_text
from agister.common.size_limits import MAX_BRIEF, read_limited
from agister.delivery.goals import actions


def add_arguments(parser: Parser) -> None:
    parser.flag("--json", help="print JSON")
    parser.value("request", "REQUEST", "what is to be done", nargs="?")
    parser.value("--file", "FILE", "read the request from FILE, or from stdin if it is -", "file")
    parser.many("--after", "GOAL", "start only when this goal is done; repeat for more")
    parser.add_dir("add it to the repository of DIR")


def run(args: Arguments) -> None:
    goal = actions.add(args.home_dir, args.directory, _request(args), args.after)
    if args.json:
        report(goal, args)
    else:
        print_result(goal.goal_id)
        work = agister_command_here("goals", "work")
        print_note(f"queued for {goal.target}; `{work}` takes it up")


def _request(args: Arguments) -> str:
    if (args.request is None) == (args.file is None):
        example = agister_command_here("goals", "add", "REQUEST")
        raise AgisterError(f"give the request once: as in `{example}`, or by --file")
    if args.file is None:
        return str(args.request)
    try:
        if args.file != "-":
            return decode_text(read_limited(Path(args.file), MAX_BRIEF))
        return decode_text(read_limited(sys.stdin.buffer, MAX_BRIEF)) if sys.stdin else ""
    except OSError as error:
        raise AgisterError(f"cannot read --file ({reason(error)}); check the path") from None
    except ValueError as error:
        raise AgisterError(f"{'stdin' if args.file == '-' else args.file} {error}") from None
