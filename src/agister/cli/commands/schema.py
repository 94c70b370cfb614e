"""`agister schema`."""

from agister.cli.output import print_json
from agister.cli.parser import Arguments, Parser
from agister.settings.editor_schema import editor_schema
from agister.settings.formats.kinds import TYPES

SCHEMA_KINDS = tuple(TYPES)


def add_arguments(parser: Parser) -> None:
    parser.value("kind", "KIND", f"one of {', '.join(SCHEMA_KINDS)}", choices=SCHEMA_KINDS)
    parser.flag("--json", help="print a failure as JSON too; the schema always is")


def run(args: Arguments) -> None:
    print_json(editor_schema(args.kind))
