"""`agister goals add`."""

import sys
from pathlib import Path

from agister.cli.commands.goals.control import report
from agister.cli.options import pairs
from agister.cli.output import print_note, print_result
from agister.cli.parser import Arguments, Parser
from agister.common.advice import agister_command_here
from agister.common.errors import AgisterError, reason
from agister.common.files import decode_text
from agister.common.size_limits import MAX_BRIEF, read_limited
from agister.delivery.goals import actions
from agister.record.request import Request


def add_arguments(parser: Parser) -> None:
    parser.flag("--json", help="print JSON")
    parser.value("request", "REQUEST", "what is to be done", nargs="?")
    parser.value("--file", "FILE", "read the request from FILE, or from stdin if it is -", "file")
    parser.many("--after", "GOAL", "start only when this goal is done; repeat for more")
    about = "run this workflow in place of Plan and Implement; its `brief` is the request"
    parser.value("--workflow", "NAME", about, "workflow")
    parser.many("--param", "NAME=VALUE", "set a param of the workflow, or one that a binding reads")
    parser.many("--text", "NAME=TEXT", "with --workflow: give a file param's text, not its path")
    parser.flag(
        "--sandbox", help="run every agent, command and check in a sandbox, but not git's hooks"
    )
    parser.add_dir("add it to the repository of DIR")


def run(args: Arguments) -> None:
    request = _request(args)
    params, text = pairs("--param", args.param), pairs("--text", args.text)
    work_to_do = (request, args.after, _workflow(args, params, text))
    goal = actions.add(
        args.home_dir, args.directory, *work_to_do, sandbox=args.sandbox, params=params
    )
    if args.json:
        report(goal, args)
    else:
        print_result(goal.goal_id)
        work = agister_command_here("goals", "work")
        print_note(f"queued for {goal.target}; `{work}` takes it up")


def _workflow(args: Arguments, params: dict[str, str], text: dict[str, str]) -> Request | None:
    if args.workflow is None:
        if text:
            raise AgisterError("--text is for a workflow; name it with --workflow, or use --param")
        return None
    if not args.workflow:
        raise AgisterError("--workflow is empty; name a workflow, or leave it out")
    if piped := [name for name, value in params.items() if value == "-"]:
        raise AgisterError(f"--param {piped[0]} cannot read stdin here; give its text with --text")
    from agister.operations.request import make_request

    return make_request(args.workflow, params, text=text)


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
