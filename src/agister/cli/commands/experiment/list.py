"""`agister experiment list`."""

from agister.cli.output import print_json, print_lines
from agister.cli.parser import Arguments, Parser
from agister.engine.project import project_in


def add_arguments(parser: Parser) -> None:
    parser.add_dir_and_json()


def run(args: Arguments) -> None:
    names = project_in(args.directory, args.home_dir).settings.names("experiment")
    if args.json:
        print_json([{"name": name} for name in names])
    else:
        print_lines(names)
