"""`agister test --from` on a council's run."""

from pathlib import Path

import pytest
import yaml

from support.councils import agent, vote

pytestmark = pytest.mark.slow


def test_moves_helpers_and_a_subcouncil_are_replayed_with_the_site_gone(box):
    home = box.cli("demo", "research", "--json", cwd=box.root).json["home"]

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


def test_a_council_that_is_not_saved_keeps_its_seats_and_the_runs_guardrails(box):
    scenes = {"*/outline/*": {"error": "provider"}, "*/sign/*": vote("block", "No.")}
    box.settings({"agents/a.yaml": agent("chair", scenes)})
    box.cli("council", "Which?", "--agent", "a", "--size", "2", "--report", "--max-rounds", "1")

    made = box.cli("test", "--from", "last", "t", "--json").json

    assert made["warnings"] == []
    expect = yaml.safe_load(Path(made["path"]).read_text())["expect"]
    assert (expect["steps"]["council/outline/chair"], expect["output"]["signed"]) == (
        "failed",
        False,
    )
