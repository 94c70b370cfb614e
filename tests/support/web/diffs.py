"""A goal whose diff has a finding, and a way to read the diffs of a page."""

import html
import json
import re

from support.delivery.goals import PASS, in_round, set_up_goals, work

OLD = 'import os\n\n\ndef total(prices):\n    """Add up."""\n    return sum(prices) + 1\n'
NEW = OLD.replace("sum(prices) + 1", 'round(sum(prices), 2)  # "cents"')


def goal_on_prices(box, quality=(PASS,)):
    """Work on a goal that edits `größe.py`. Its second round moves that line, and drops a file."""
    box.commit({"größe.py": OLD})
    first = work({"größe.py": NEW, "notes.txt": "one\n"}, when=[in_round(1)])
    later = work({"größe.py": "# Prices\n" + NEW, "notes.txt": "two\n"})
    set_up_goals(box, {"implement": [first, later], "quality": list(quality)})
    goal_id = box.cli("goals", "add", "Round the total").out.strip()
    box.cli("goals", "work", code=None)
    return goal_id


def files_in(page):
    """Map each file of the page's diffs to its HTML."""
    found = re.findall(r'data-file="(.*?)"(.*?)</details>', page, re.DOTALL)
    return {json.loads(html.unescape(name)): shown for name, shown in found}


def rows_in(shown):
    """List the numbered lines as (old, new, text)."""
    rows = re.findall(
        r'class="line"(?: data-old="(\d+)")?(?: data-new="(\d+)")?>(.*?)</div>', shown
    )
    return [
        (int(old or 0), int(new or 0), html.unescape(re.sub("<.*?>", "", text)))
        for old, new, text in rows
        if old or new
    ]


def findings_at(shown):
    """Map each finding's title to the new number of the line above it, or to 0."""
    found, line = {}, 0
    for number, title in re.findall(r'data-new="(\d+)"|"headline"><strong>(.*?)<', shown):
        line = int(number or line)
        if title:
            found[title] = line
    return found
