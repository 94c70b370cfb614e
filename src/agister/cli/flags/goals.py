"""The flags of `agister goals`."""

from agister.cli.parser import Parser


def goals(parser: Parser) -> None:
    pass
