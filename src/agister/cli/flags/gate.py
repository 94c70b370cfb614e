"""The flags of `agister gate`."""

from agister.cli.parser import Parser


def gate(parser: Parser) -> None:
    pass
