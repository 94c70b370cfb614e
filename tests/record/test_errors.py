"""An error's data is read from records of any version, and is redacted wherever its message is."""

import json
from pathlib import Path

import msgspec
import pytest

from agister.common.errors import Fix, Limit, RunError
from agister.record.errors import details_of, message_of, stored_error
from agister.record.events import RunFinished
from agister.record.index.entries import Filter
from agister.record.index.query import find_runs
from agister.record.model import Error, Record, Result, Timing
from agister.record.request import Request
from agister.record.run_folder import RunFolder
from agister.record.store import Store
from agister.reports.cards.build import context_card, handoff_card, next_card
from agister.reports.cards.limits import resume_flags
from support.trees import tree

TOKEN = "ghp_" + "a1" * 18
# Each is `result.error` of a run of the first release, which stored only a message.
RELEASED = msgspec.json.decode(
    Path(__file__).with_name("released_errors.json").read_bytes(), type=dict[str, Error]
)


def ended_with(error):
    result = Result(status="interrupted", error=error, timing=Timing(""))
    request = Request(workflow="w")
    return Record(run_id="", workflow="w", agister_version="", request=request, result=result)


@pytest.mark.parametrize(
    ("name", "limit", "options", "flags"),
    [
        ("run timeout", Limit("run", "timeout", 0.3), [], ["--timeout", "1m"]),
        ("step timeout", Limit("step", "timeout", 0.2), [], None),
        (
            "workflow cost",
            Limit("workflow", "max_cost_usd", 0.5),
            ["max_cost"],
            ["--max-cost", "1.00"],
        ),
        ("council calls", Limit("council", "max_calls", 1), ["max_calls"], ["--max-calls", "2"]),
        ("dirty worktree", None, ["allow_dirty"], []),
        ("rewind", None, ["rewind"], []),
        ("edits that a rewind keeps", None, ["reuse"], []),
    ],
)
def test_a_released_error_gives_its_limit_and_options(name, limit, options, flags):
    error = RELEASED[name]
    details = details_of(error)
    assert (details.limit, [fix.option for fix in details.fixes if fix.option]) == (limit, options)
    assert resume_flags(ended_with(error)) == flags
    assert message_of(error) == error.message
    on_a_page = message_of(error, {})
    assert on_a_page.startswith(error.message.partition("; ")[0])
    assert "--" not in on_a_page


def test_a_flag_that_an_agent_printed_is_not_taken_for_advice():
    error = Error("provider", "it exited with 2: unknown option; try --help")
    assert message_of(error, {}) == error.message


@pytest.fixture
def leaky(box):
    """A run whose error has a secret in each field, as if the runner had not known it."""
    fixes = f"ask {TOKEN}", Fix(f"pass {{option}} {TOKEN}", "max_cost")
    limit = Limit("run", "max_cost_usd", 1)
    error = RunError("budget", f"{TOKEN} ran out", *fixes, field=f"params.{TOKEN}", limit=limit)
    store = Store(box.home)
    journal = store.create(Request(workflow="w", cwd=str(box.repo)), "0.1.0", None)
    journal.emit(RunFinished("interrupted", stored_error(error)))
    journal.snapshot()
    journal.close()
    return RunFolder.find(store, "last")


def test_error_data_verifies_exports_and_is_redacted(box, leaky):
    box.cli("runs", "verify", "last")
    errors = []
    for to, flags in ((box.notes, []), (box.bin, ["--redact"])):
        box.cli("runs", "export", "last", "--to", to, *flags)
        copy = to / leaky.record.run_id
        assert "intact" in box.cli("runs", "verify", copy).out
        errors.append(json.loads((copy / "record.json").read_text())["result"]["error"])
    assert json.dumps(errors[0]).count(TOKEN) == 7
    assert json.dumps(errors[0]).replace(TOKEN, "[REDACTED]") == json.dumps(errors[1])
    assert errors[1]["limit"] == {"scope": "run", "name": "max_cost_usd", "value": 1}
    assert not any(TOKEN.encode() in data for data in tree(copy).values())
    (entry,) = find_runs(Store(box.home)).entries
    assert msgspec.to_builtins(entry.error) == errors[1]


def test_a_card_words_its_error_for_the_front_end(box, leaky):
    store, names = Store(box.home), {"max_cost": "`max_cost_usd`"}
    briefs = (
        next_card(leaky, store, names).run,
        handoff_card(leaky, store, names).run,
        *context_card(store, Filter(), 1, names).runs,
    )
    start = "[REDACTED] ran out; ask [REDACTED]"
    assert {b.error.message for b in briefs} == {f"{start}, or pass `max_cost_usd` [REDACTED]"}
    assert next_card(leaky, store, {}).run.error.message == start
    assert next_card(leaky, store).run.error.message == f"{start}, or pass --max-cost [REDACTED]"
