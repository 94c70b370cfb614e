"""What a council's members search and recall, and how one run leads to the next."""

import json
import shlex
import subprocess
import sys

import pytest

from agister.knowledge.memory.fold import file_named
from support.box import Done
from support.councils import (
    agent,
    council_of,
    made,
    move,
    moves_of,
    result,
    said,
    script,
    seat,
    sent,
)
from support.mock_web import MockWeb
from support.web.server import serving

pytestmark = pytest.mark.slow

ATTEMPT = """
import os, pathlib
from agister.engine.launcher import InProcess
from agister.record.request import Request

request = Request(workflow="w", cwd=os.getcwd(), unattended=True)
record = InProcess(pathlib.Path(os.environ["AGISTER_HOME"]), []).run_in_foreground(request)
print(record.run_id)
"""
RETRIES = "A failed job is retried three times before it is dropped."


def working(*moves, claims=(), **last):
    """Return scenes in which the first member makes these moves, and then these claims."""
    turns = [result(*moves), result(**last)] if moves else [result(**last)]
    return {"*/execute/*": turns, "*/claim/ana": said(claims=list(claims))}


def claim(text, *sources, **cited):
    citations = [{"source": None, "file": None} | cited] if cited else []
    return {"text": text, "evidence": "Seen.", "sources": list(sources), "citations": citations}


def results(done, tool):
    return [each["refused"] or each["result"] for each in moves_of(done, tool)]


def warnings(done):
    return " ".join(event["message"] for event in done.events("WARNING"))


def test_linked_bases_come_first_and_carry_over_and_a_limit_holds(box):
    box.files({"own.md": "Filler text. " * 1500 + RETRIES, "other.md": "retried retried"})
    box.commit({"closed.md": "retried in secret"})
    for name in ("own", "other", "closed"):
        box.cli("knowledge", "add", name, f"{name}.md")
    moves = [
        move("knowledge_search", query="retried"),
        move("knowledge_search", query="retried", base="closed"),
        move("knowledge_read", label="own/own.md"),
        move("knowledge_read", label="own/own.md#20"),
        move("knowledge_read", label="closed/closed.md#1"),
    ]
    scenes = working(*moves, claims=[claim("Jobs retry.", source=1, quotation=RETRIES)])
    seat(box, scenes, names=["ana", "ben"], guardrails={"knowledge_bases": ["own", "other", "x"]})
    ask = ("council", "Why?", "--council", "c", "--json", "--knowledge")
    for name, why in {"x": "no knowledge base 'x'", "closed": "may search own"}.items():
        refused = box.cli(*ask, name, code=None)
        assert (refused.json["status"], refused.record["calls"]) == ("refused", [])
        assert why in refused.error["message"]
    stopped = box.cli(*ask, "own", "--max-calls", "2", code=2)
    assert '"name": "own"' in sent(stopped, "council/plan/ana")
    found, closed = results(stopped, "knowledge_search")
    assert [each["label"].partition("/")[0] for each in found["passages"]] == ["own", "other"]
    start, end, unread = results(stopped, "knowledge_read")
    assert (start["source"], start["next"], end["source"]) == (1, "own/own.md#20", 1)
    assert (end["next"], end["text"].endswith(RETRIES)) == (None, True)
    assert "no base 'closed'" in closed
    assert "no base 'closed'" in unread

    box.cli("knowledge", "remove", "own")
    resumed = box.cli("runs", "resume", stopped.id, "--max-calls", "20", "--json")
    assert not made(resumed) & made(stopped)
    assert "own is left out" in warnings(resumed)
    assert council_of(resumed)["claims"][0]["citations"][0]["found"] is True
    box.cli("knowledge", "add", "own", "own.md")
    assert made(box.cli("run", "--reuse", resumed.id, "--json")) == set()
    box.cli("knowledge", "add", "own", "README.md")
    assert "council/plan/ana" in made(box.cli("run", "--reuse", resumed.id, "--json"))


def test_a_file_is_known_however_the_place_in_it_is_named():
    for name in ("Makefile", "old (1).md"):
        for way in ("{}, line 2", "`{}` near the top", "{} at lines 2-4", "{} (the end)", "{}:3"):
            assert file_named(way.format(name)) == name


def test_notes_and_claims_are_recalled_go_stale_and_are_forgotten_with_their_run(box):
    box.commit({"jobs.py": f"# {RETRIES}\n", "cron.txt": "nightly\n", "same.txt": "kept\n"})
    box.files({"draft.txt": "not committed\n"})
    claims = [
        claim("Walrus jobs retry.", file="jobs.py", quotation=RETRIES),
        claim("Walrus exports are nightly.", "`./cron.txt`, line 1 (the schedule)"),
        claim("Walrus files last.", "same.txt", "A book"),
        claim("Walrus drafts exist.", "draft.txt"),
        claim("Nothing is logged.", "jobs.py"),
    ]
    notes = [
        move("memory_write", text="Walrus is private.", files=["jobs.py"]),
        move("memory_write", text="Walrus is shared.", shared=True),
        move("memory_write", text="Walrus is outside.", files=["../x"]),
    ]
    recalling = [move("memory_search", query="walrus"), move("graph_query", query="walrus")]
    seat(box, working(*notes, *recalling, claims=claims), names=["ana", "ben"])
    first = box.run()

    def recalled(done, tool, key):
        return {each["text"]: each["stale"] for each in results(done, tool)[0][key]}

    fresh = {"Walrus is private.": False, "Walrus is shared.": False}
    assert recalled(first, "memory_search", "notes") == fresh
    assert "outside the worktree" in results(first, "memory_write")[2]
    seat(box, working(*recalling), names=["ana"])
    before = box.run()
    stale = {each["text"]: False for each in claims[:3]} | {"Walrus drafts exist.": None}
    assert recalled(before, "graph_query", "claims") == stale
    assert recalled(before, "graph_query", "related") == {"Nothing is logged.": False}
    graph = {each["text"]: each for each in results(before, "graph_query")[0]["claims"]}
    assert graph["Walrus jobs retry."]["status"] == "agreed"
    assert graph["Walrus jobs retry."]["cites"][0]["quotation"] == RETRIES

    box.files({"jobs.py": "# Never retried.\n", "cron.txt": None})
    box.settings({"index/memory-1.sqlite": b"damaged" * 100})
    after = box.run("--worktree", "--allow-dirty")
    stale |= {"Walrus jobs retry.": True, "Walrus exports are nightly.": True}
    assert recalled(after, "graph_query", "claims") == stale
    assert recalled(after, "memory_search", "notes") == fresh | {"Walrus is private.": True}

    unsaved = ("council", "Why?", "--size", "1", "--agent", "b", "--json")
    box.settings({"agents/b.yaml": agent("chair", working(*recalling))})
    assert recalled(box.cli(*unsaved), "memory_search", "notes") == {"Walrus is shared.": False}
    box.git("init", "-q", box.root / "other")
    assert recalled(box.cli(*unsaved, cwd=box.root / "other"), "graph_query", "claims") == {}
    assert b"Walrus" in (box.home / "index/memory-1.sqlite").read_bytes()
    box.cli("runs", "delete", first.id, "--yes")
    assert b"walru" not in (box.home / "index/memory-1.sqlite").read_bytes().lower()


def test_an_experiments_attempt_recalls_nothing_and_leaves_nothing(box):
    def remembering(word):
        moves = [move("memory_search", query="note"), move("memory_write", text=f"{word} note")]
        seat(box, working(*moves, notes=[word]), names=["ana"])

    remembering("First")
    box.run()
    remembering("Attempt")
    run_id = subprocess.check_output([sys.executable, "-c", ATTEMPT], cwd=box.repo, env=box.env)
    attempt = Done(0, json.dumps({"run_id": run_id.decode().strip()}), "", box.home)
    remembering("Last")
    for done, notes, board in (attempt, [], ["Attempt"]), (box.run(), ["First"], ["First", "Last"]):
        found = results(done, "memory_search")[0]["notes"]
        assert [note["text"].split()[0] for note in found] == notes
        assert [note["text"] for note in council_of(done)["notes"]] == board


def test_a_page_that_an_earlier_run_fetched_is_found_and_cited_without_the_network(box):
    with MockWeb() as web:
        url = web.page("/jobs", "Jobs", RETRIES)
        network = {"network": {"allow_private": ["127.0.0.1"]}}
        scenes = working(move("web_fetch", url=url))
        seat(box, scenes, names=["ana"], mode="research", report=False, guardrails=network)
        box.run()
    label = f"earlier-runs/{url}#1"
    moves = [move("knowledge_search", query="dropped"), move("knowledge_read", label=label)]
    cited = claim("Jobs retry.", source=1, quotation=RETRIES)
    seat(box, working(*moves, claims=[cited]), names=["ana", "ben"])
    done = box.run()
    assert [each["label"] for each in results(done, "knowledge_search")[0]["passages"]] == [label]
    assert council_of(done)["sources"][0]["reference"].startswith(f"{url} (as read on 2")
    assert council_of(done)["claims"][0]["citations"][0]["found"] is True


def test_a_step_links_by_name_and_a_workflow_test_needs_no_base(box):
    seat(box, names=["ana"], knowledge=["second"])
    step = {"node": "c", "uses": "council:c", "with": {"topic": "Why?", "knowledge": "first"}}
    box.settings({"workflows/w.yaml": {"steps": [step]}})
    for name in ("first", "second"):
        box.cli("knowledge", "add", name, "README.md")
    done = box.run()
    assert [base["name"] for base in council_of(done)["linked"]] == ["first", "second"]
    box.settings({"tests/t.yaml": {"workflow": "w", "script": script("ana")}})
    box.cli("test")
    step["with"]["knowledge"] = "${param.base}"
    box.settings({"workflows/w.yaml": {"steps": [step]}})
    assert "with no expression" in box.cli("check", code=64).out


def test_unsaved_councils_share_a_board_and_a_follow_up_goes_on_from_its_run(box):
    box.cli("knowledge", "add", "team", "README.md")
    runs = []
    for note, flags in {
        "First.": ["--knowledge", "team", "--max-rounds", "1"],
        "Next.": [],
    }.items():
        box.settings({"agents/b.yaml": agent("chair", working(notes=[note]))})
        runs.append(box.cli("council", note, "--size", "1", "--agent", "b", "--json", *flags))
    first, second = runs
    notes = [(note["text"], note["earlier_run"]) for note in council_of(second)["notes"]]
    assert notes == [("First.", first.id), ("Next.", None)]
    offered = box.cli("runs", "next", first.id).out.splitlines()
    (line,) = (line for line in offered if "--follow-up" in line)
    followed = box.cli(*shlex.split(line[line.index("agister ") :])[1:], "--json", cwd=box.root)
    council = council_of(followed)
    assert (council["topic"], council["guardrails"]["max_rounds"]) == ("First.", 1)
    assert [note["earlier_run"] for note in council["notes"]] == [first.id, None]
    assert council["linked"] == council_of(first)["linked"] != []
    assert "Use a queue." in sent(followed, "council/plan/chair")

    with serving(box) as server:
        body = {"topic": "And then?", "follow_up": second.id, "knowledge": ["tean"]}
        refused = server.api.post("/runs", json=body)
        assert (refused.status_code // 100, "team" in refused.text) == (4, True)
        run_id = server.api.post("/runs", json=body | {"knowledge": ["team"]}).json()["run_id"]
        box.cli("runs", "watch", run_id)
    record = box.cli("runs", "show", run_id, "--json").json
    assert record["request"]["follows"] == second.id
    assert record["councils"][0]["linked"] == council["linked"]
