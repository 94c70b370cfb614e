"""The reference pages leave nothing out."""

import argparse
import re
from pathlib import Path

import agister
from agister.api import Options
from agister.cli.commands.schema import SCHEMA_KINDS
from agister.cli.parser import build_parser
from agister.common import errors

DOCS = Path(__file__).parents[2] / "docs/reference"


def commands(parser):
    groups = [a for a in parser._actions if isinstance(a, argparse._SubParsersAction)]
    if not groups:
        yield parser
    for group in groups:
        for command in group.choices.values():
            yield from commands(command)


def flags(parser):
    shown = (action for action in parser._actions if action.help != argparse.SUPPRESS)
    return {flag for action in shown for flag in action.option_strings}


def flags_in(text):
    return set(re.findall(r"`(--?[a-z][a-z-]*)", text))


def test_each_flag_is_documented_under_its_command():
    page, parser = (DOCS / "command-line.md").read_text(), build_parser()
    opening = page.partition("\n## ")[0]
    sections = [text for path in DOCS.glob("*.md") for text in path.read_text().split("\n## ")]
    assert flags(parser) <= flags_in(opening)
    (filters,) = (text for text in sections if text.startswith("Filters\n"))
    for command in commands(parser):
        own = [text for text in sections if text.startswith(f"`{command.prog}`\n")]
        (place,) = own or re.findall(rf"(?m)^\|.*`{command.prog}[` ].*", page)
        place += filters if "#filters)" in place else ""
        assert flags(command) - flags(parser) <= flags_in(place), command.prog
    assert flags_in(page) <= flags(parser).union(*map(flags, commands(parser)))
    assert all(f"`{kind}`" in page for kind in SCHEMA_KINDS)


def test_each_exit_code_is_documented():
    codes = {*errors.EXIT_CODES.values(), errors.EXIT_USAGE, errors.EXIT_BUG, errors.EXIT_STOPPED}
    rows = re.findall(r"(?m)^\| (\d+) \|", (DOCS / "command-line.md").read_text())
    assert set(map(int, rows)) == codes


def test_each_public_name_and_option_is_documented():
    cells = "".join(re.findall(r"(?m)^\|[^|]+", (DOCS / "python-api.md").read_text()))
    assert set(re.findall(r"`(\w+)", cells)) == {*agister.__all__, *Options.__annotations__}
