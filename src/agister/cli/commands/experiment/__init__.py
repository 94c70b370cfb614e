"""The commands under `agister experiment`."""

from agister.cli.parser import Parser

# By name: the module that holds the command, and what it does.
_COMMANDS = {
    "prepare": ("prepare", "freeze an experiment, and say what it may cost and can detect"),
    "run": ("run", "make and grade the attempts that an experiment still lacks"),
    "verify": ("verify", "check an experiment's plans and receipts against their digests"),
    "compare": ("compare", "compare the variants: pass rate, cost, time, and which is better"),
    "list": ("list", "list this repository's experiments, and how far each has come"),
    "mine": ("mine", "make an experiment's tasks from commits that changed code and tests"),
}


def add_arguments(parser: Parser) -> None:
    parser.add_commands(__name__, _COMMANDS)
