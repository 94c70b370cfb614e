"""The flags of `agister council`."""

from agister.cli.flags.run import mark_flags, result_flags
from agister.cli.parser import Parser


def council(parser: Parser) -> None:
    parser.set_defaults(handler="council:council")
    parser.value("topic", "TOPIC", "what to work on, in at most 500 characters")
    parser.value("--description", "TEXT", "the goal, constraints and context")
    parser.many("--file", "PATH", "a text document to consider; repeat for more", "file")
    parser.value("--mode", "MODE", "general, chat, research or coding; it sets the permissions")
    parser.value("--council", "NAME", "a saved council, from councils/", "council")
    parser.value("--size", "N", "seat this many members, in place of a saved council", type=int)
    parser.many("--agent", "AGENT", "the members' agent; several take the seats in turn", "agent")
    parser.many("--output", "FORMAT", "also export as txt, html, latex, json, pdf or docx")
    parser.value("--dir", "DIR", "work in the worktree that holds DIR", "directory")
    result_flags(parser)
    parser.value("--timeout", "DURATION", "stop after this long, such as 90s or 1h30m")
    parser.value("--max-cost", "USD", "start no turn once this much is spent", type=float)
    parser.value("--max-calls", "N", "stop after this many calls", type=int)
    parser.value("--max-rounds", "N", "debate for at most this many rounds", type=int)
    parser.flag("--allow-dirty", help="in coding mode, start from uncommitted changes")
    mark_flags(parser)
