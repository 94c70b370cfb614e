"""`agister chat`."""

from agister.cli.parser import Arguments, Parser


def add_arguments(parser: Parser) -> None:
    parser.value("--agent", "NAME", "the agent (default: default)", "agent", default="default")
    parser.value("--goal", "GOAL", "talk about this goal, in a fork of its files")
    parser.flag("--plan", help="begin in the agent's own mode for reading and planning")
    parser.flag("--worktree", help="work in a fork, and leave the worktree as it is")
    parser.add_dir("work in the worktree that holds DIR")
    parser.add_session_flags()


def run(args: Arguments) -> int:
    from agister.cli.interactive import run_interactive
    from agister.operations.interactive.chat import chat_request

    request, plan = chat_request(
        args.home_dir,
        args.directory,
        agent=args.agent,
        goal_name=args.goal,
        plans=args.plan,
        worktree=args.worktree,
        wait=args.wait,
        no_sandbox=args.no_sandbox,
    )
    return run_interactive(request, plan, args)
