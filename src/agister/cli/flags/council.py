"""The flags of `agister council`."""

from agister.cli.parser import Parser


def council(parser: Parser) -> None:
    pass
