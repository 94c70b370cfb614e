"""Read the base's template for pull requests, and put a goal's parts under its headings."""

import os
import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

from agister.common.errors import BadValue
from agister.common.files import decode_text
from agister.delivery.forge.model import ForgeKind
from agister.delivery.forge.outgoing import without_actions
from agister.delivery.git import git
from agister.delivery.goals.git.branch import shared_git
from agister.delivery.goals.model import Goal
from agister.worktree.git import split_paths

MAX_TEMPLATE = 20_000  # bytes
# The first that matches exactly one file counts, so a folder's template counts if it is alone.
_PLACES = {
    "github": [
        rf"{folder}pull_request_template{rest}"
        for rest in (r"\.md", r"(\.txt|\.markdown)?", r"/[^/]+\.md")
        for folder in (r"\.github/", "", "docs/")
    ],
    "gitlab": [rf"\.gitlab/merge_request_templates/{name}\.md" for name in ("default", "[^/]+")],
}
# By part: the words of a heading that asks for it. Earlier parts choose first.
_HEADINGS = {
    "check": r"\b(test|verif|validat|qa\b)",
    "issue": r"^\W*((related|linked|relevant|which) )?(issue|ticket|reference)|^\W*related\W*$",
    "request": r"\b(summary|descri|overview|what(?! (type|kind))|why|motivation|purpose|context)",
    "checklist": r"^\W*((proposed|list of|key|main) )?changes\b|\bimplementation\b",
}
_EMPTY_FIXES = re.compile(
    r"^(?:[-*] )?(?:fix(?:es)?|closes?|resolves?):? *#[ _]*(?:|[(<\[{][^\n]{0,60}[)>\]}] *)$",
    re.IGNORECASE | re.MULTILINE,
)
_TICKED = re.compile(r"^([ \t>]*(?:[-*+]|\d+[.)]) +)\[[xX]\]", re.MULTILINE)


def read_template(goal: Goal, base: str, kind: ForgeKind) -> tuple[str, str | None]:
    """Return the template in that commit, or nothing and why one that is there was left out."""
    names = split_paths(shared_git(goal, "ls-tree", "-r", "-z", "--name-only", base))
    names = [name for name in names if "_request_template" in name.lower()]
    matches = ([n for n in names if re.fullmatch(place, n, re.I)] for place in _PLACES[kind])
    if not (name := next((found[0] for found in matches if len(found) == 1), None)):
        return "", None
    arguments = ("cat-file", "--batch=%(objecttype)", "--follow-symlinks")
    asked, env = os.fsencode(f"{base}:{name}\n"), {"GIT_DIR": goal.repository}
    found, _, data = git(Path(goal.repository), *arguments, stdin=asked, env=env).partition(b"\n")
    if found != b"blob":
        return "", f"{name} was left out, as it leads to no file of the repository"
    if len(data) > MAX_TEMPLATE:
        return "", f"{name} was left out, as it has more than {MAX_TEMPLATE:,} bytes"
    try:
        return decode_text(data[:-1]), None
    except BadValue as problem:
        return "", f"{name} was left out, as it {problem}"


def fill(template: str, parts: Mapping[str, str]) -> str:
    """Put each part under the heading that asks for it, if one does. No box is left ticked."""
    text = without_actions(_TICKED.sub(r"\1[ ]", template)).strip()
    lines, tokens = text.split("\n"), MarkdownIt("commonmark").parse(text)
    headings = {
        token.map[1] - 1: inline.content
        for token, inline in pairwise(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    }
    prose = [n for t in tokens if t.type == "inline" and t.map for n in range(*t.map)]
    wanted = {name: words for name, words in _HEADINGS.items() if name in parts}
    blank = next((n for n in prose if _EMPTY_FIXES.fullmatch(lines[n])), None)
    if blank is not None and "issue" in wanted:
        del wanted["issue"]
        lines[blank] = f"\n{parts['issue']}\n"
    for name, words in wanted.items():
        number = next((n for n, title in headings.items() if re.search(words, title, re.I)), None)
        if number is not None:
            del headings[number]
            lines[number] += f"\n\n{parts[name]}\n"
    if tokens and tokens[-1].type == "fence" and not text.endswith(f"\n{tokens[-1].markup}"):
        lines.append(tokens[-1].markup)  # or it would take in all that follows
    return "\n".join(lines)
