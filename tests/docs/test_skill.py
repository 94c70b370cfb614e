"""The skill, and the page on MCP, name only what exists."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

from agister.cli.parser import build_parser

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[2] / "docs/reference"


def test_every_command_of_the_skill_parses_and_every_error_class_has_advice(box):
    skill = box.cli("mcp", "--skill").out
    assert yaml.safe_load(skill.split("---\n")[1]).keys() == {"name", "description"}
    commands, parser = re.findall(r"(?m)^\$ agister (.*)", skill), build_parser()
    assert len(commands) == skill.count("\n$ ") > 10
    for command in commands:
        assert parser.parse_args(shlex.split(command)).handler, command
    run_flags = box.cli("run", "--help").out + box.cli("mcp", "--help").out
    assert not [flag for flag in re.findall(r"`(--[a-z-]+)", skill) if flag not in run_flags]
    statuses = (DOCS / "run-record.md").read_text().split("## Statuses")[1].split("\n## ")[0]
    cells = re.findall(r"(?m)^\|[^|]*\|[^|]*\|([^|]*)\|", statuses)
    classes = re.findall(r"`\w+`", "".join(cells))
    assert len(classes) > 20
    assert not [name for name in classes if name not in skill]


def test_every_tool_and_argument_is_documented(box):
    box.one_call()
    tools = box.cli("mcp", "--allow-run", "w", "--allow-goals", "--tasks", "--json").json["tools"]
    skill, page = box.cli("mcp", "--skill", "--json").json["skill"], (DOCS / "mcp.md").read_text()
    assert len(tools) == 24
    for tool in tools:
        assert f"`{tool['name']}`" in skill
        names = [tool["name"], *tool["inputSchema"]["properties"]]
        assert not [name for name in names if f"`{name}`" not in page]
