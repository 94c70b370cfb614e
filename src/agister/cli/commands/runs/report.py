"""`agister runs report`."""

from msgspec import structs

from agister.cli.options import RUN_HELP, run_of, store_of
from agister.cli.output import print_report
from agister.cli.parser import Arguments, Parser


def add_arguments(parser: Parser) -> None:
    parser.value("run", "RUN", RUN_HELP, "run")
    about = "text (the default), markdown, github for annotations in Actions, or sarif"
    formats = ("text", "markdown", "github", "sarif")
    parser.value("--format", "FORMAT", about, choices=formats, default="text")
    parser.flag("--json", help="print the page's fields as JSON, with the page itself as `text`")


def run(args: Arguments) -> None:
    from agister.reports.page.build import page_of
    from agister.reports.page.formats import WRITERS

    page = page_of(run_of(args), store_of(args))
    text = WRITERS[args.format](page)
    fields = structs.asdict(page) | {"format": args.format, "text": text}
    print_report(fields, [text], as_json=args.json)
