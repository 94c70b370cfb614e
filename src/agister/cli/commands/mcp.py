"""`agister mcp`."""

import signal
import sys
from importlib.resources import files
from pathlib import Path

from agister.cli.options import add_exports_flag, store_of
from agister.cli.output import is_terminal, print_json, print_note, print_report
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError
from agister.engine.project import project_in
from agister.mcp.tool import Served
from agister.operations.workflows import workflow_details


def add_arguments(parser: Parser) -> None:
    parser.add_dir("serve the workflows and the worktree of DIR")
    about = "let the client start, follow, cancel and resume this workflow; repeat for more"
    parser.many("--allow-run", "WORKFLOW", about, "workflow")
    parser.flag("--allow-goals", help="let the client add goals, which only a person can accept")
    about = "let the client submit registered experiments, and start those that a person approved"
    parser.flag("--tasks", help=about)
    add_exports_flag(parser)
    parser.flag("--skill", help="print the skill that teaches an agent to use Agister, and exit")
    parser.flag("--json", help="print the tools and their schemas, or the skill, and exit")


def run(args: Arguments) -> None:
    if args.skill:
        skill = files("agister.mcp").joinpath("SKILL.md").read_text("utf-8")
        print_report({"skill": skill}, [skill], as_json=args.json)
        return
    served = _served(args)
    import asyncio

    from agister.mcp.server import described, serve  # slow, so after the checks

    if args.json:
        as_sent = (t.model_dump(by_alias=True, exclude_none=True) for t in described(served))
        print_json({"tools": list(as_sent)})
        return
    if is_terminal(sys.stdin):
        print_note("serving MCP on stdin and stdout, for a client to start; Ctrl-C ends it")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the SDK's read of stdin cannot be cancelled
    asyncio.run(serve(served))


def _served(args: Arguments) -> Served:
    store = store_of(args)
    if store.is_exported and args.allow_run:
        raise AgisterError("--from serves exports, and a new run is not among them; give only one")
    if store.is_exported and args.allow_goals:
        raise AgisterError("--from serves exports, and no goal is among them; give only one")
    if store.is_exported and args.tasks:
        raise AgisterError("--from serves exports, and no task is among them; give only one")
    if store.is_exported and store.runs != Path(args.exports).expanduser().resolve():
        fix = "give --from the folder that holds it, whose runs are all served"
        raise AgisterError(f"{args.exports} is one run; {fix}")
    directory = project_in(args.directory, store.home).directory
    allowed = tuple(dict.fromkeys(args.allow_run))
    served = Served(store, (directory,), allowed, args.allow_goals, args.tasks)
    if served.allows_goals:
        from agister.delivery.goals.actions import repository_of

        repository_of(directory)
    for name in served.allowed:
        if problem := workflow_details(served.resolver(), name)["reason"]:
            raise AgisterError(f"--allow-run {name}: it cannot run: {problem}")
    return served
