"""`agister test --from` on runs that are hard to replay."""

from pathlib import Path

import pytest
import yaml

from support.steps import walk

pytestmark = pytest.mark.slow


def test_a_failed_run_with_tolerated_timeouts_replays_and_holds_no_secret(box):
    box.one_call("sleep 60", timeout="50ms")
    walk(
        box,
        """
        input: {params: {key: {}}}
        steps:
          - {uses: process:p, agent: a, on_failure: continue}
          - {run: sleep 60, timeout: 50ms, check: false, on_failure: continue}
          - {approve: "Go on?", timeout: 50ms, on_failure: continue}
          - {run: echo broken >&2; exit 9}
        """,
        *("--param", "key=hunter2hunter2"),
        code=1,
    )

    made = box.cli("test", "--from", "last", "--json", env={"API_TOKEN": "hunter2hunter2"}).json
    again = box.cli("test", "--from", "last", code=64)

    text = Path(made["path"]).read_text()
    assert made["warnings"] == []
    assert yaml.safe_load(text)["expect"]["error"] == "command"
    assert "hunter2" not in text
    assert f"there is a test named {made['name']} already" in again.err


def test_a_run_that_cannot_be_replayed_as_it_was_is_written_with_a_warning(box):
    values = {"head": {"source": "git.revision", "rev": "HEAD"}}
    walk(box, {"input": {"values": values}, "steps": [{"run": "true"}], "output": "${value.head}"})

    made = box.cli("test", "--from", "last")

    assert "the test needs an edit: output: expected" in made.err
    assert "one name of letters" in box.cli("test", "--from", "last", "../x", code=64).err
