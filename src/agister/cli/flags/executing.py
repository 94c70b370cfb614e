"""The flags of `agister exec`."""

from agister.cli.parser import Parser


def exec(parser: Parser) -> None:
    pass
