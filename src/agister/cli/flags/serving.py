"""The flags of `agister mcp`."""

from agister.cli.flags.finding import exports_flag
from agister.cli.parser import Parser


def mcp(parser: Parser) -> None:
    parser.set_defaults(handler="serving:mcp")
    parser.value("--dir", "DIR", "serve the workflows and the worktree of DIR", "directory")
    about = "let the client start, follow and cancel this workflow; repeat for more"
    parser.many("--allow-run", "WORKFLOW", about, "workflow")
    exports_flag(parser)
    parser.flag("--skill", help="print the skill that teaches an agent to use Agister, and exit")
    parser.flag("--json", help="print the tools and their schemas, or the skill, and exit")
