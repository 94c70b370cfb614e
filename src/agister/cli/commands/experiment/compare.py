"""`agister experiment compare`."""

from msgspec import structs

from agister.cli.output import print_report
from agister.cli.parser import Arguments, Parser


def add_arguments(parser: Parser) -> None:
    about = "the experiment or its bundle (default: the only one here)"
    parser.value("name", "NAME|FOLDER", about, "experiment", nargs="?")
    about = "text (the default) or markdown"
    parser.value("--format", "FORMAT", about, choices=("text", "markdown"), default="text")
    parser.add_dir_and_json()


def run(args: Arguments) -> None:
    from agister.experiments.comparison.build import compare
    from agister.experiments.comparison.formats import WRITERS
    from agister.experiments.prepare.finding import find_bundle

    bundle = find_bundle(args.name, args.home_dir, args.directory)
    comparison = compare(bundle, bundle.plan())
    text = WRITERS[args.format](comparison)
    fields = structs.asdict(comparison) | {"format": args.format, "text": text}
    print_report(fields, [text], as_json=args.json)
