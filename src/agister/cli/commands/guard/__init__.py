"""The commands under `agister guard`. `agister route` and `agister impact` live here too."""

from agister.cli.parser import Parser

# By name: the module that holds the command, and what it does.
_COMMANDS = {
    "instructions": ("instructions", "check AGENTS.md, CLAUDE.md and files like them"),
    "commits": ("commits", "check that commits on an agent's branch are named as an agent's"),
    "skills": ("skills", "check the skills and their mirrors, or bring the mirrors up to date"),
    "manifest": ("manifest", "check or write the capability manifest and the files made from it"),
    "install": ("install", "run the guards from git's hooks, beside your own hooks"),
}


def add_arguments(parser: Parser) -> None:
    parser.add_commands(__name__, _COMMANDS)
