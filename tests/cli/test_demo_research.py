"""The demo of a research council."""

import json
from pathlib import Path

import pytest
import yaml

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

    # A test from the run replays its moves, helper and sub-council, with the site gone.
    home = done.json["home"]
    made = box.cli("test", "--from", "last", "t", "--home", home, "--json").json

    assert made["warnings"] == []
    path = Path(made["path"])
    test = yaml.safe_load(path.read_text())
    output = test["expect"]["output"]
    assert [claim["citations"][0]["found"] for claim in output["claims"]] == [True, False]
    assert (output["signed"], "text" in output) == (True, False)
    test["councils"]["council"]["texts"] = {}
    path.write_text(yaml.safe_dump(test))
    assert "has no text for" in box.cli("test", "t", "--home", home, code=64).out
