"""A `best_of` with a try of each verdict, and what its page says of them."""

import re

from support.control import LOG, WRITER, ask
from support.forks import best_of, judged_by
from support.web.run_pages import MARKUP, words

CHECK = {"command": "test ! -e broken"}


def paid(box, node, files, cost):
    """Return a writing step whose scripted agent, named as its node, writes those files."""
    scene = {"answer": "Done.", "write": files, "cost_usd": cost}
    box.settings({f"agents/{node}.yaml": {"runtime": "scripted", "script": {"*": [scene]}}})
    return ask(node, node, **WRITER)


def every_verdict(box, **fields):
    """`neat` wins, and `twin` equals it. `wordy` passes at an unknown cost, with odd text."""
    hostile = f"seq 30000 > big.txt; printf '%s\\033[2J\\n' '</pre>{MARKUP}' > '{MARKUP}'"
    box.agent(
        "wordy", f'{LOG}; until [ ! -e "$NOTES/hold" ]; do sleep 0.02; done; {hostile}; echo ok'
    )
    best_of(
        box,
        paid(box, "neat", {"fix.txt": "neat\n"}, 0.5),
        ask("wordy", "wordy", **WRITER),
        paid(box, "twin", {"fix.txt": "neat\n"}, 0.25),
        paid(box, "rash", {"broken": "yes\n"}, 0.125),
        paid(box, "idle", {}, 0.0625),
        paid(box, "never", {}, 1) | {"if": "false"},
        verify=CHECK,
        judge=judged_by(box, "neat"),
        **fields,
    )


def cards(html):
    found = re.findall(r'<article class="try[^>]*id="try-fix/([^"]*)">(.*?)</article>', html, re.S)
    return {name: words(card) for name, card in found}
