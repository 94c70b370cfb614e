"""The demo of an experiment."""

import json
import shlex
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def test_both_variants_complete_and_only_one_is_accepted(box):
    done = box.cli("demo", "experiment", "--json", cwd=box.root)

    made = json.loads(done.out)
    home, repository = Path(made["home"]), Path(made["repository"])
    records = [json.loads(path.read_text()) for path in home.glob("runs/*/record.json")]
    assert [record["result"]["status"] for record in records] == ["completed", "completed"]
    assert "warning" not in done.err
    assert "1 call shared" in done.err
    assert not box.home.exists()

    (advice,) = (line for line in done.err.splitlines() if "--format markdown" in line)
    words = shlex.split(advice)[1:]
    assert "| `paging` | 0/1 | 1/1 |" in box.cli(*words, cwd=repository).out
    compared = json.loads(box.cli(*words[:-2], "--json", cwd=repository).out)
    scores = {name: (v["passed"], v["tried"]) for name, v in compared["variants"].items()}
    assert scores == {"old": (0, 1), "new": (1, 1)}
    assert compared["winner"] is None
