"""`agister runs handoff`, `next` and `context`."""

from agister.cli.options import add_filter_flags, add_run_and_json, filter_of, run_of, store_of
from agister.cli.output import print_report
from agister.cli.parser import Arguments, Parser
from agister.reports.cards.model import Card


def add_arguments(parser: Parser) -> None:
    if parser.name == "context":
        add_filter_flags(parser)
        about = "how many runs (default: 10, at most 50)"
        parser.value("--limit", "N", about, type=int, default=10)
        parser.flag("--json", help="print JSON")
    else:
        add_run_and_json(parser)


def run(args: Arguments) -> None:
    from agister.reports.cards.build import context_card, handoff_card, next_card
    from agister.reports.cards.markdown import markdown

    card: Card
    if args.verb == "context":
        card = context_card(store_of(args), filter_of(args), args.limit)
    elif args.verb == "next":
        card = next_card(run_of(args), store_of(args))
    else:
        card = handoff_card(run_of(args), store_of(args))
    print_report(card, [markdown(card)], as_json=args.json)
