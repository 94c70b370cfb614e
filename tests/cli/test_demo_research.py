"""The demo of a research council."""

import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def test_the_false_quotation_is_caught_and_the_report_is_signed(box):
    done = box.cli("demo", "research", "--json", cwd=box.root)

    folder = Path(done.json["home"], "runs", *done.json["runs"])
    council, subcouncil = json.loads((folder / "record.json").read_text())["councils"]
    assert [claim["citations"][0]["found"] for claim in council["claims"]] == [True, False]
    assert [helper["status"] for helper in council["helpers"]] == ["completed"]
    assert (council["signed"], subcouncil["signed"], council["report"]["passed"]) == (True,) * 3
    assert not any(member["absences"] for member in council["members"])
    (page,) = folder.glob("artifacts/*.html")
    assert "<svg" in page.read_text()
    assert "NOT FOUND" in done.err
    assert not box.home.exists()
