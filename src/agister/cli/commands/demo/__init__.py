"""`agister demo`: the real engine, on scripted agents in a scratch repository."""

import shutil
from importlib import import_module

from agister.cli.output import print_json, prose_on_stderr
from agister.cli.parser import Arguments, Parser
from agister.common.errors import AgisterError
from agister.record.store import Store
from agister.worktree.git import GitMissing


def add_arguments(parser: Parser) -> None:
    about = "best, gate, goals, pr, council, research, experiment or guards: show that instead"
    topics = ("best", "gate", "goals", "pr", "council", "research", "experiment", "guards")
    parser.value("topic", "TOPIC", about, choices=topics, nargs="?")
    about = "use the real claude or codex, which costs money, in place of a script"
    parser.value("--agent", "AGENT", about, choices=("claude", "codex"))
    parser.flag("--serve", help="open the web app on what the scripted agents did")
    about = "with --serve: listen on this port of 127.0.0.1 (0 is any)"
    parser.value("--port", "N", about, type=int)
    parser.flag("--json", help="print where the demo worked as JSON; its story goes to stderr")


def run(args: Arguments) -> int:
    from agister.cli.commands.demo.scratch import scratch_paths

    if args.serve and args.agent:
        raise AgisterError("--serve shows scripted runs only; leave out --agent or --serve")
    if args.port is not None and not args.serve:
        raise AgisterError("--port is the port of the web app; give --serve too")
    if args.topic and args.agent:
        raise AgisterError(f"the demo of {args.topic} is always scripted; leave out --agent")
    if args.topic in ("gate", "pr", "guards") and args.serve:
        raise AgisterError(f"the demo of {args.topic} has no page; leave out --serve")
    if not shutil.which("git"):
        raise GitMissing
    topic = args.topic or ("serve" if args.serve else "runs")
    home, repository = scratch_paths()
    with prose_on_stderr(args.json):
        code: int = import_module(f"{__name__}.{topic}").run(args, home, repository)
    if args.json and code == 0 and not args.serve:
        print_json({"home": str(home), "repository": str(repository), "runs": Store(home).ids()})
    return code
