"""The flags of `agister serve` and `agister mcp`."""

from agister.cli.flags.finding import exports_flag
from agister.cli.parser import Parser


def serve(parser: Parser) -> None:
    parser.set_defaults(handler="serve:serve")
    about = "listen on this port of 127.0.0.1 (default: 7420 or the next free one; 0 is any)"
    parser.value("--port", "N", about, type=int)
    parser.many(
        "--dir",
        "DIR",
        "let runs start in this repository too, beside the current one; repeat for more",
        "directory",
    )


def mcp(parser: Parser) -> None:
    parser.set_defaults(handler="mcp:mcp")
    parser.value("--dir", "DIR", "serve the workflows and the worktree of DIR", "directory")
    about = "let the client start, follow and cancel this workflow; repeat for more"
    parser.many("--allow-run", "WORKFLOW", about, "workflow")
    exports_flag(parser)
    parser.flag("--skill", help="print the skill that teaches an agent to use Agister, and exit")
    parser.flag("--json", help="print the tools and their schemas, or the skill, and exit")
