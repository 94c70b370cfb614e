"""What a run's page says of tries and forks."""

import shlex

import pytest

from support.box import Box, events_in, wait_for
from support.control import workflow
from support.forks import best_of
from support.web.event_streams import told
from support.web.run_pages import lanes, words
from support.web.server import serving
from support.web.tries import cards, every_verdict, paid

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("tries").resolve(), tools, template)
    with serving(box) as running:
        yield running
    box.close()


def html(server, run_id, **query):
    response = server.pages.get(f"/runs/{run_id}", params=query)
    assert response.status_code == 200, response.text
    return response.text


def test_tries_are_shown_live_and_at_the_end_with_a_command_that_takes_another(server):
    box = server.box
    every_verdict(box)
    (box.notes / "hold").touch()
    run_id = server.api.post("/runs", json={"workflow": "w", "worktree": True}).json()["run_id"]
    folder = box.home / "runs" / run_id
    try:
        wait_for(lambda: len(events_in(folder, "FORK_ENDED")) == 4)
        wait_for(lambda: "fix/1/wordy" in [e["step"] for e in events_in(folder, "TURN_STARTED")])
        page = html(server, run_id)
        early = box.cli("runs", "patch", run_id, "--step", "fix", code=1)
    finally:
        (box.notes / "hold").unlink()
    assert cards(page)["1/wordy"].startswith("1/wordy wordy running Cost unknown")
    assert "Check passed Cost $0.50" in cards(page)["1/neat"]
    assert "runs apply" not in page
    assert "fix/1/wordy has not ended" in early.err

    assert "waits to be applied" in told(server, run_id, "run.completed")["message"]
    page = html(server, run_id)
    shown, rows = cards(page), lanes(page)
    assert "1/neat won. The judge , judge, said: It reads best." in words(page)
    assert "This run did not put its result in the worktree." in words(page)
    assert [name for name in shown if "runs apply" in shown[name]] == ["1/wordy", "1/rash"]
    assert "Some of it is left out. Open all of it" in shown["1/wordy"]
    assert "<img src=x" not in page
    assert "\x1b" not in page
    assert rows["fix/1"][0].startswith("round 1 completed")
    assert rows["fix/1/rash"][0].startswith("rash failed")
    assert "neat 100% (1/1)" in words(server.pages.get("/charts").text)
    for event in events_in(folder):
        if event["type"].startswith(("FORK_", "TRY_")):
            assert "runs apply" not in html(server, run_id, at=event["seq"], step="fix")

    box.cli(*shlex.split(shown["1/rash"].partition(": agister ")[2]), cwd=box.notes)
    assert box.git("status", "--porcelain") == "?? broken"
    box.git("clean", "-fq")


def test_an_item_that_conflicted_shows_its_patch(server):
    box = server.box
    edit = {"node": "edit", "run": 'echo "$WORD" > README.md', "access": "read-write"}
    steps = [edit | {"env": {"WORD": "${item}"}}]
    each = {"in": "['north', 'south']", "isolate": True, "steps": steps}
    workflow(box, {"node": "each", "for_each": each})
    done = box.run(code=1)
    box.git("checkout", ".")
    for step in ("each/2", "each/2/_adopt"):
        page = html(server, done.id, step=step)
        assert "The changes of each/2 were not adopted." in page
        assert '<span class="add">+south</span>' in page
    assert lanes(page)["each/1"][0].startswith("item 1 completed")
    assert lanes(page)["each/2"][0].startswith("item 2 failed")


def test_a_try_that_never_got_its_fork_is_shown_as_failed(server):
    box = server.box
    setup = 'case "$AGISTER_FORK" in *bad*) echo No network; echo so; exit 1;; esac'
    box.commit({".agister/goals.yaml": {"setup": setup}})
    best_of(box, paid(box, "good", {"a": "1\n"}, 1), paid(box, "bad", {"b": "1\n"}, 1))
    done = box.run("--worktree")
    assert "No network" in box.cli("runs", "logs", done.id, "--step", "fix/1/bad").out
    page = html(server, done.id, step="fix/1/bad")
    assert "No network" in page
    page = html(server, done.id)
    assert cards(page)["1/bad"].startswith("1/bad failed")
    assert 'class="lane failed " id="step-fix/1/bad"' in page
    assert lanes(page)["fix/1"][0].startswith("round 1 completed")
