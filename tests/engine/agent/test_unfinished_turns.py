"""Streams of OpenCode and Pi that stop early, cost nothing known, or come with a secret."""

import json

import pytest

from support.fakes.captured_cli import capture, replay

pytestmark = pytest.mark.slow

VERSIONS = {"opencode": "1.19.5", "pi": "1.10.0"}


def play(box, cli, events, **options):
    replay(box, cli, events, version=VERSIONS[cli], **options)


def until_the_first_tool_ends(cli):
    events = capture(cli, "write-file")
    ends = (e["type"] in ("step_finish", "tool_execution_end") for e in events)
    return events[: list(ends).index(True) + 1]


@pytest.mark.parametrize("cli", VERSIONS)
def test_a_killed_turn_has_a_known_part_and_an_unknown_total(box, cli):
    play(box, cli, until_the_first_tool_ends(cli), then="kill -9 $$")

    cost = box.run(code=1).json["cost"]

    assert cost["usd"] is None
    assert cost["known_usd"] > 0


def test_opencode_that_exits_0_between_tool_calls_has_not_answered(box):
    play(box, "opencode", until_the_first_tool_ends("opencode"))

    assert "before it had answered" in box.run(code=1).error["message"]


def test_an_unpriced_model_warns_of_the_limit_and_a_key_in_json_is_not_recorded(box):
    events = capture("opencode", "write-file")
    for event in events:
        event["part"]["cost"] = 0
    config = json.dumps({"provider": {"p": {"options": {"apiKey": "Zq8-dummy-value"}}}})
    play(box, "opencode", events, agent={"env": {"OPENCODE_CONFIG_CONTENT": config}})

    done = box.run("--max-cost", "1")

    assert any("the cost limit cannot hold it" in words for words in done.json["warnings"])
    assert "Zq8-dummy-value" not in (done.folder / "events.jsonl").read_text()
