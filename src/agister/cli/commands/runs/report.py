"""`agister runs report`."""

from msgspec import structs

from agister.cli.options import RUN_HELP, run_of, store_of
from agister.cli.output import print_report
from agister.cli.parser import Arguments, Parser
from agister.common.text import count


def add_arguments(parser: Parser) -> None:
    parser.value("run", "RUN", RUN_HELP, "run")
    about = "text (the default), markdown, github for annotations in Actions, or sarif"
    formats = ("text", "markdown", "github", "sarif")
    parser.value("--format", "FORMAT", about, choices=formats, default="text")
    parser.flag("--post", help="leave it as a review on the pull request of `agister run --pr`")
    parser.flag("--json", help="print the page's fields as JSON, with the page itself as `text`")


def run(args: Arguments) -> None:
    from agister.reports.page.build import page_of
    from agister.reports.page.formats import WRITERS

    run, store = run_of(args), store_of(args)
    page = page_of(run, store)
    text = WRITERS[args.format](page)
    fields = structs.asdict(page) | {"format": args.format, "text": text}
    if not args.post:
        print_report(fields, [text], as_json=args.json)
        return
    from agister.delivery.reviews.post import post_review

    posted = post_review(run, page, store)
    what = "the review" if posted.is_complete else "an incomplete review"
    said = f"posted {what}, with {count(posted.inline_comments, 'inline comment')}: {posted.url}"
    print_report(fields | {"posted": posted}, [said], as_json=args.json)
