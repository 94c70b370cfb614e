"""The flags of the commands that read settings."""

from agister.cli.parser import Parser

SCHEMA_KINDS = (
    "agent",
    "process",
    "workflow",
    "council",
    "verify",
    "brief",
    "runtime",
    "test",
    "service",
    "goals",
    "blocks",
    "layer",
)


def check(check: Parser) -> None:
    check.set_defaults(handler="check:check")
    check.flag("--tree", help="show what uses what, and which file gave which fields")
    check.flag("--probe", help="also ask each agent CLI for its version")
    check.reads_settings()


def workflow(parser: Parser) -> None:
    show = _list_and_show(parser, "workflow", "workflows")
    show.flag("--mermaid", help="print its steps as a Mermaid flowchart")


def process(parser: Parser) -> None:
    _list_and_show(parser, "process", "processes")


def agent(parser: Parser) -> None:
    _list_and_show(parser, "agent", "agents")


def _list_and_show(parser: Parser, kind: str, plural: str) -> Parser:
    group = parser.group()
    about = f"list the {plural} that the settings define"
    listing = group.command("list", about, "show:list_documents")
    show = group.command("show", f"show one {kind} as a call would see it", "show:show")
    show.value("name", "NAME", f"the {kind}", kind)
    for command in (listing, show):
        command.reads_settings()
        command.set_defaults(kind=kind)
    return show


def test(test: Parser) -> None:
    test.set_defaults(handler="test:test")
    test.value(
        "names", "NAME", "tests, or workflows whose tests to run (default: all)", "test", nargs="*"
    )
    test.value(
        "--from", "RUN", "write a test, named NAME, that replays this run", "run", dest="from_run"
    )
    test.reads_settings()


def brief(brief: Parser) -> None:
    brief.set_defaults(handler="show:brief")
    brief.value("form", "FORM", "the name of a document in briefs/", "brief")
    brief.value("--dir", "DIR", "use the layers of a call launched in DIR", "directory")


def schema(schema: Parser) -> None:
    schema.set_defaults(handler="show:schema")
    schema.value("kind", "KIND", f"one of {', '.join(SCHEMA_KINDS)}", choices=SCHEMA_KINDS)
