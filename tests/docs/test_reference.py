"""The reference pages leave nothing out."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import agister
from agister.api import Options
from agister.common import exit_codes

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "docs/reference"


def check_generated_pages(box, root):
    command = [sys.executable, "-B", "-m", "tools.reference", "--check"]
    return subprocess.run(command, cwd=root, env=box.env, capture_output=True, text=True)


def test_the_generated_pages_are_current(box):
    """This runs on the oldest and the newest Python, which must therefore give the same text."""
    done = check_generated_pages(box, ROOT)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_an_outdated_page_and_a_field_with_no_meaning_are_found(box):
    for folder in ("tools", "docs/reference"):
        shutil.copytree(ROOT / folder, box.root / folder)
    (box.root / "docs/reference/commands.md").write_text("# Commands\n")
    done = check_generated_pages(box, box.root)
    assert (done.returncode, "out of date: commands.md;" in done.stderr) == (1, True)
    meanings = box.root / "tools/reference/field_meanings.yaml"
    meanings.write_text(re.sub(r"(?m)^  model_family:.*\n", "", meanings.read_text()))
    assert "['model_family']" in check_generated_pages(box, box.root).stderr


def test_each_exit_code_is_documented():
    named = {
        code
        for name, code in vars(exit_codes).items()
        if name.startswith("EXIT_")
        if isinstance(code, int)
    }
    rows = re.findall(r"(?m)^\| (\d+) \|", (REFERENCE / "command-line.md").read_text())
    assert set(map(int, rows)) == {*named, *exit_codes.EXIT_CODES.values()}


def test_each_public_name_and_option_is_documented():
    cells = "".join(re.findall(r"(?m)^\|[^|]+", (REFERENCE / "python-api.md").read_text()))
    assert set(re.findall(r"`(\w+)", cells)) == {*agister.__all__, *Options.__annotations__}
