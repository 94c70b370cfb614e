"""`agister experiment list`."""

from agister.cli.output import print_json, print_lines, print_note, table
from agister.cli.parser import Arguments, Parser
from agister.common.text import listing, one_line
from agister.experiments.prepare.listing import ListedExperiment, list_experiments


def add_arguments(parser: Parser) -> None:
    parser.add_dir_and_json()


def run(args: Arguments) -> None:
    experiments = list_experiments(args.home_dir, args.directory)
    if args.json:
        print_json(experiments)
    elif experiments:
        heads = ["NAME", "STATUS", "GRADED", "VARIANTS", "DESCRIPTION"]
        print_lines(table([heads, *map(_row, experiments)]))
    else:
        print_note("there is no experiment here; write one in .agister/experiments/NAME.yaml")


def _row(entry: ListedExperiment) -> list[str]:
    graded = "-" if entry.attempts is None else f"{entry.graded} of {entry.attempts}"
    about = entry.problem or entry.description or ("" if entry.file else "its file is gone")
    cells = entry.name, entry.status, graded, listing(entry.variants, 4) or "-", about
    return [one_line(cell, 100) for cell in cells]
