"""What the page of one run says, whatever the run."""

import shutil
from pathlib import Path

import pytest

from support.box import Box, events_in
from support.control import ask, command, kill, mend, workflow
from support.web.run_pages import MARKUP, huge_run, lanes, varied, words
from support.web.server import serving

FIXTURES = Path(__file__).parent.parent / "fixtures"
SECRET = "swordfish-4471-swordfish"


@pytest.fixture(scope="module")
def server(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("page").resolve(), tools, template)
    with serving(box, env={"LATE_TOKEN": SECRET}) as running:
        yield running
    box.close()


@pytest.fixture(scope="module")
def done(server):
    varied(server.box)
    return server.box.run("--param", f"topic={MARKUP} {SECRET}", workflow="varied")


def html(server, run_id, **query):
    response = server.pages.get(f"/runs/{run_id}", params=query)
    assert response.status_code == 200, response.text
    return response.text


def test_the_timeline_has_passes_items_and_parallel_work_on_one_axis(server, done):
    rows = lanes(html(server, done.id))
    assert [*rows][:5] == ["fix", "fix/1", "fix/1/edit", "fix/2", "fix/2/edit"]
    assert "pass 2 completed" in rows["fix/2"][0]
    assert "south" in rows["each/2"][0]
    assert "skipped" in rows["never"][0]
    assert "tolerated" in rows["flaky"][0]
    (_, left, width), (_, right, _) = rows["both/left"], rows["both/right"]
    assert rows["fix/1"][1] < rows["fix/2"][1] < left <= right < left + width


def test_a_step_shows_its_exact_message_and_its_patch(server, done):
    shown = html(server, done.id, step="fix/2/edit")
    message = (done.folder / done.calls["fix/2/edit"]["turns"][0]["message"]["path"]).read_text()
    assert " ".join(message.split()) in words(shown)
    assert '<span class="add">+fix/2/edit</span>' in shown
    assert "agent:writer" in words(shown)
    assert "<img src=x" not in shown
    assert "if: false was false" in words(html(server, done.id, step="never"))
    assert "nope is no step of this run" in words(html(server, done.id, step="nope"))


def test_a_long_log_shows_its_end_and_links_to_all_of_it(server, done):
    shown = html(server, done.id, step="flaky")
    assert "19999\n20000" in shown
    assert "\n17\n18\n" not in shown
    link = shown.split('The start is left out. <a href="')[1].split('"')[0]
    whole = server.pages.get(link)
    assert whole.headers["content-type"].startswith("text/plain")
    assert whole.text.split() == [str(number) for number in range(1, 20001)]


def test_secrets_are_redacted_and_only_the_runs_own_files_are_served(server, done):
    record = server.pages.get(f"/runs/{done.id}/file", params={"path": "record.json"}).text
    for text in (record, html(server, done.id)):
        assert SECRET not in text
        assert "[REDACTED]" in text
    (done.folder / "artifacts/stray.txt").write_text("not named by the record")
    for path in ("../../agents/writer.yaml", str(done.folder), "artifacts/stray.txt", "\0"):
        assert server.pages.get(f"/runs/{done.id}/file", params={"path": path}).status_code == 404


def test_a_replay_shows_the_run_as_it_stood_and_no_controls(server, done):
    seq = next(e["seq"] for e in done.events("TURN_STARTED") if e["step"] == "fix/2/edit")
    shown = html(server, done.id, at=seq, step="fix/2/edit")
    rows = lanes(shown)
    assert [*rows][-1] == "fix/2/edit"
    assert "running" in rows["fix/2"][0]
    assert "fix/2/edit: turn started" in words(shown)
    assert "data-api" not in shown
    assert "data-run" not in shown
    assert 'class="add"' not in shown
    for event in done.events():
        assert f"Event {event['seq']} of" in html(
            server, done.id, at=event["seq"], step=event["step"] or ""
        )
    assert server.pages.get(f"/runs/{done.id}?at=0").status_code == 422


def test_findings_read_as_findings_and_other_json_as_fields(server):
    finding = {"message": "Off by one", "severity": "high", "file": "a.py", "line": 7, "fix": "Add"}
    output = {"verdict": "revise", "problems": [finding], "items": {"get": [1, None, {}]}}
    workflow(server.box, command("only"), name="review", output=output)
    shown = html(server, server.box.run("--allow-dirty", workflow="review").id)
    assert "revise Off by one high a.py:7 fix Add items get 1 null {}" in words(shown)
    assert shown.count('class="finding bad"') == 1


def test_a_stopped_run_can_be_continued_once(server):
    box = server.box
    workflow(box, command("first"), command("second", '[ -e "$NOTES/mended" ]'), name="stops")
    lost = kill(box, "STEP_ENDED", "run", "stops").name
    assert "the runner died" in html(server, lost)
    assert 'id="continue"' in html(server, lost)
    mend(box)
    resumed = box.cli("runs", "resume", lost, "--json")
    assert 'id="continue"' not in html(server, lost)
    assert f"Led to {resumed.id[-6:]}" in words(html(server, lost))
    assert f"/compare?a={lost}&amp;b={resumed.id}" in html(server, resumed.id)


def test_refused_and_exec_runs_offer_no_repeat(server, done):
    box = server.box
    refused = box.run("--param", "unknown=1", workflow="varied", code=3)
    assert refused.error["message"][:30] in words(html(server, refused.id))
    assert 'id="again"' not in html(server, refused.id)
    box.cli("exec", "--", "printf", "hello")
    shown = html(server, "last")
    assert "Command printf" in words(shown)
    assert 'id="again"' not in shown


@pytest.mark.parametrize("source", [*FIXTURES.glob("runs/*"), *FIXTURES.glob("redacted/*")])
def test_old_and_redacted_runs_render_with_every_step(server, source):
    shutil.copytree(source, server.box.home / "runs" / source.name)
    steps = {event["step"] for event in events_in(source, "STEP_STARTED")}
    assert steps <= set(lanes(html(server, source.name)))
    for step in steps:
        assert f"<h2>{step}</h2>" in html(server, source.name, step=step)


def test_damage_is_shown_as_damage(server, done):
    copy = shutil.copytree(done.folder, done.folder.with_name("20200101T000000Z-000001"))
    (copy / "artifacts/changes.patch").write_text("tampered")
    lines = (copy / "events.jsonl").read_text().splitlines(keepends=True)
    (copy / "events.jsonl").write_text("".join([*lines[:9], "{broken\n", *lines[10:]]))
    shown = words(html(server, copy.name))
    assert "events.jsonl:10 is damaged" in shown
    assert "artifacts/changes.patch is missing, or is not as the run recorded it" in shown
    assert "tampered" not in shown


def test_long_lists_are_windows_that_can_be_moved(server):
    with huge_run(server.box, "20200101T000000Z-000002", steps=200, tools=1, is_live=True) as run:
        shown = html(server, run.name)
        assert [*lanes(shown)] == [f"s{number}" for number in range(160, 200)]
        assert "160 earlier" in words(shown)
        assert "Cost $2.00" in words(shown)
        assert "s20" in lanes(html(server, run.name, step="s20"))
    with huge_run(server.box, "20200101T000000Z-000003", steps=1, tools=250, is_live=False) as run:
        assert "150 earlier calls read file150.py" in words(html(server, run.name, step="s0"))
        assert "file149.py 100 later calls" in words(html(server, run.name, step="s0", tools=150))


@pytest.mark.slow
def test_a_run_that_a_form_started_reads_in_the_users_words(box):
    script = {"*": [{"answer": "ok", "cost_usd": 2}]}
    box.settings({"agents/a.yaml": {"runtime": "scripted", "script": script}})
    workflow(box, ask("one"), ask("two"))
    body = {"workflow": "w", "max_cost_usd": 1, "metadata": {"ticket": "T-7"}}
    with serving(box) as own:
        own.api.post("/runs", json=body, headers={"Idempotency-Key": "a-key-of-a-form"})
        assert "idempotency" in own.wait_for_status("last", "interrupted")["metadata"]
        page = words(own.pages.get("/runs/last").text)
    assert "raise max_cost_usd in the settings, or pass a higher `max_cost_usd`" in page
    assert "ticket T-7" in page
    assert "idempotency" not in page
