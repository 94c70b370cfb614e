"""The flags of `agister exec`."""

from agister.cli.flags.run import mark_flags
from agister.cli.parser import Parser

LEVELS = ("readonly", "safe", "standard", "operator")


def exec(parser: Parser) -> None:
    parser.set_defaults(handler="executing:execute")
    parser.usage = "%(prog)s [FLAG ...] -- COMMAND [ARGUMENT ...]"
    parser.value(
        "argv", "COMMAND", "the program and its arguments; no shell reads them", nargs="..."
    )
    parser.value("--dir", "DIR", "run the command in DIR", "directory")
    parser.many("--env", "NAME=VALUE", "set a variable; its value is never recorded")
    parser.value("--timeout", "DURATION", "stop the run after this long, such as 90s or 1h30m")
    parser.value(
        "--permission-level",
        "LEVEL",
        "readonly and safe run nothing unconfirmed, standard (the default) nothing plainly "
        "destructive, operator anything",
        choices=LEVELS,
        default="standard",
    )
    parser.value("--confirm", "TOKEN", "run the command whose refusal printed this token")
    parser.flag(
        "--include-command-args", help="record the arguments, redacted, beside their digest"
    )
    parser.flag("--wait", help="queue for the worktree, and keep other runs out of it meanwhile")
    parser.flag("--json", help="print the result as JSON; the command's stdout goes to stderr")
    parser.flag("--quiet", "-q", help="add nothing to the command's output but warnings and errors")
    parser.value("--agent", "NAME", "who ran it: a label that `runs list --agent` finds")
    mark_flags(parser)
