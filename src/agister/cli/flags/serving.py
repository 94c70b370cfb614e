"""The flags of `agister mcp`."""

from agister.cli.parser import Parser


def mcp(parser: Parser) -> None:
    pass
