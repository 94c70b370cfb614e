"""`agister runs handoff`, `next` and `context`."""

from argparse import Namespace

from agister.cli.finding import filter_of, run_of, store_of
from agister.cli.output import emit, emit_json
from agister.reports.cards.build import context_card, handoff_card, next_card
from agister.reports.cards.markdown import markdown
from agister.reports.cards.model import Card


def handoff(args: Namespace) -> int:
    return _show(handoff_card(run_of(args), store_of(args)), args)


def next_steps(args: Namespace) -> int:
    return _show(next_card(run_of(args), store_of(args)), args)


def context(args: Namespace) -> int:
    return _show(context_card(store_of(args), filter_of(args), args.limit), args)


def _show(card: Card, args: Namespace) -> int:
    if args.json:
        emit_json(card)
    else:
        emit(markdown(card))
    return 0
