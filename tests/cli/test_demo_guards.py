"""The demo of the guards."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def test_one_change_is_routed_and_only_its_test_is_run_and_recorded(box):
    done = box.cli("demo", "guards", "--json", cwd=box.root)

    home, (run,) = Path(done.json["home"]), done.json["runs"]
    record = json.loads((home / "runs" / run / "record.json").read_text())
    assert record["result"]["status"] == "completed"
    assert "rule paging matches pages.py" in done.err
    assert "Ran 2 tests" in done.err
    assert "test_titles.py" not in done.err
    assert f"# Handoff of run `{run}`" in done.err
    assert not box.home.exists()
