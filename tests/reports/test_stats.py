"""`runs stats`: figures over many runs."""

import re
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from support.box import Box, write
from support.diffs import scripted, workflow
from support.runs import live_run, release

pytestmark = pytest.mark.slow

SAMPLES = Path(__file__).parents[1] / "fixtures" / "runs"
DAMAGED = "20260101T000000Z-abcdef"


def stats(box, *flags, **options):
    return box.cli("runs", "stats", "--json", *flags, **options).json


def figures(row, *names):
    return [row["figures"][name] for name in names]


@pytest.fixture(scope="module")
def stocked(tmp_path_factory, tools, template):
    """The first prompt needs repairs, and is reused once. The second needs none, but fails once."""
    box = Box(tmp_path_factory.mktemp("stocked").resolve(), tools, template)
    box.one_call(
        session="resumable",
        output={"format": "json", "schema": "s"},
        workspace={"access": "read-write"},
        verify={"command": "test -e ok", "max_attempts": 2},
    )
    box.settings({"schemas/s.json": {"type": "object"}})
    good = {"answer": {}, "write": {"ok": "1"}, "cost_usd": 0.25}
    poor = [{"answer": "No JSON.", "cost_usd": 0.25}, {"answer": {}, "cost_usd": 0.5}]
    scripted(box, n=[*poor, good])
    first = box.run()
    assert box.run("--reuse", first.id).json["reuse"]["calls"] == 1
    box.commit()
    box.settings({"prompts/p.md": "Do it well.\n"})
    scripted(box, n=[good])
    box.run()
    box.agent("b", "exit 1")
    box.run("--agent", "b", code=1)
    box.run("--param", "odd=1", code=3)
    write(box.home / "runs" / DAMAGED, {"events.jsonl": "rubbish\n"})
    return box


def test_rows_by_prompt_show_whether_an_edit_helped(stocked):
    found = stats(stocked, "--by", "step", "--by", "prompt")
    old, new = found["rows"]
    assert [(row["step"], row["prompt"]) for row in found["rows"]] == [("n", "p")] * 2
    assert old["prompt_digest"] != new["prompt_digest"]
    assert old["figures"]["last_used"] < new["figures"]["first_used"]
    names = "count", "reused", "pass_rate", "mean_usd", "output_repairs", "verification_repairs"
    assert figures(old, *names) == [1, 1, 1, 1, 1, 1]
    assert figures(new, *names) == [2, 0, 0.5, 0.25, 0, 0]
    assert (new["figures"]["cost"]["usd"], new["figures"]["unknown_cost"]) == (None, 1)


def test_a_refusal_is_no_failure_and_reuse_is_no_spend(stocked):
    found = stats(stocked)
    (row,) = found["rows"]
    assert (found["unit"], row["workflow"], row["figures"]["cost"]["known_usd"]) == (
        "run",
        "w",
        1.25,
    )
    assert figures(row, "count", "refused", "pass_rate", "output_repairs") == [5, 1, 0.75, 1]
    assert [run["run_id"] for run in found["damaged"]] == [DAMAGED]


def test_the_text_shows_unknown_cost_and_names_damaged_runs(stocked):
    text = stocked.cli("runs", "stats", "--by", "prompt", "--by", "agent", "--agent", "b").out
    assert re.match(r"PROMPT +DIGEST +FIRST USED +LAST USED +AGENT +CALLS", text)
    assert re.search(r"\np +[0-9a-f]{8} .* b +1 +0% \(0/1\) +unknown +unknown ", text)
    assert f"{DAMAGED}  unreadable" in text
    assert "$" not in text


def test_an_unknown_grouping_is_a_usage_error(stocked):
    assert "did you mean prompt?" in stocked.cli("runs", "stats", "--by", "promt", code=64).err


def test_old_exports_are_counted_by_local_day(stocked):
    found = stats(stocked, "--from", SAMPLES, "--by", "day", "--by", "step", env={"TZ": "XXX-14"})
    row = next(row for row in found["rows"] if row["step"] == "loop/*/judge/look")
    started = datetime.fromisoformat(row["figures"]["first_used"])
    assert row["day"] == str(started.astimezone(timezone(timedelta(hours=14))).date())
    assert row["day"] != str(started.date())


def test_an_ask_is_one_prompt_whatever_fills_it_until_it_is_edited(box):
    box.agent("a", "echo done")
    workflow(box, {"uses": "workflow:inner"})
    for ask in ("Look at ${item}.", "Study ${item}."):
        each = {"in": "[1, 2, 3]", "steps": [{"ask": ask, "agent": "a"}, {"run": "true"}]}
        workflow(box, {"node": "each", "for_each": each}, name="inner")
        box.run()
    rows = stats(box, "--by", "prompt")["rows"]
    assert [(r["prompt"], r["figures"]["count"]) for r in rows] == [("ask:inner/each/*/1", 3)] * 2


def test_a_live_run_is_no_failure_and_its_cost_is_not_zero(box):
    started, _ = live_run(box)
    total = stats(box)["total"]
    release(box)
    started.finish(0)
    assert (total["live"], total["failed"], total["pass_rate"]) == (1, 0, None)
    assert total["cost"]["usd"] is None
