"""What a user is told after a mistake in a council's settings or command."""

import pytest

from support.advice import User
from support.councils import agent, seat

pytestmark = pytest.mark.slow


def test_a_field_at_the_wrong_level_is_told_its_place(box):
    seat(box, knowledge_bases=["a"], allow_domains=["a.test"], guardrails={"depth": "brief"})

    problems = box.cli("check", "--json", code=64).json["problems"]

    assert sorted(problem["fix"] for problem in problems) == [
        "move it under guardrails",
        "move it under guardrails.network",
        "move it up, beside members",
    ]


def test_a_number_over_its_maximum_is_refused_in_a_councils_file(box):
    seat(box, guardrails={"max_depth": 6, "pass_score": 101})
    problems = box.cli("check", "--json", code=64).json["problems"]
    seat(box, guardrails={"max_depth": 5, "pass_score": 100})

    assert sorted(problem["fix"] for problem in problems) == ["give at most 100", "give at most 5"]
    box.cli("check")


def test_the_card_of_a_refused_council_runs_it_again(box):
    box.settings({"agents/a.yaml": agent("chair")})
    box.cli("council", "Why?", "--agent", "a", "--size", "1", "--knowledge", "notes", code=3)
    card = box.cli("runs", "next", "last").out
    (box.root / "a.md").write_text("A queue is enough.\n")
    box.cli("knowledge", "add", "notes", box.root / "a.md")

    assert "workflow show" not in card
    assert "Use a queue." in User(box).pastes(card.split("```sh\n")[-1].split("\n")[0])
