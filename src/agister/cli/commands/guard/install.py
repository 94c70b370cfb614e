"""`agister guard install`."""

from agister.cli.commands.guard.shared import add_subject_flags
from agister.cli.parser import Parser


def add_arguments(parser: Parser) -> None:
    add_subject_flags(parser)
