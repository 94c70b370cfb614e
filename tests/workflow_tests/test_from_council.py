"""`agister test --from` on a council's run. The test of `demo research` has one with moves."""

from pathlib import Path

import pytest
import yaml

from support.councils import agent, vote

pytestmark = pytest.mark.slow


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
