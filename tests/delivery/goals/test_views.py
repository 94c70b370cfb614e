import json
import shlex
import subprocess

from support.box import AGISTER

OLD, NEW = "a" * 40, "b" * 40


def store(box, goal_id, **fields):
    goal = {
        "schema": "agister.goal/v1",
        "goal_id": goal_id,
        "title": "Fix \x1b[2Jit",
        "request": "Fix it",
        "created": f"2026-01-01T00:00:0{goal_id[0]}Z",
        "directory": str(box.repo),
        "repository": str(box.repo / ".git"),
        "target": "main",
        "branch": "work",
    }
    box.settings({f"goals/{goal_id}/goal.json": goal | fields})


def round_of(number, kind, commit, **fields):
    fields |= {"number": number, "kind": kind, "commit": commit}
    return {"request": "Fix it", "started": "2026-01-01T00:00:00Z", **fields}


def test_the_list_says_what_each_goal_waits_for_and_names_those_it_cannot_read(box):
    store(box, "11111111", status="review")
    store(box, "22222222", after=["11111111"])
    store(box, "33333333", status="done")
    store(box, "44444444", schema="agister.goal/v9")
    box.settings({"goals/55555555/goal.json": "{"})

    listed = box.cli("goals", "list")
    rows = {line[:8]: line for line in listed.out.splitlines()[1:]}
    assert "your decision" in rows["11111111"]
    assert "goal 11111111 (review)" in rows["22222222"]
    assert "33333333" not in rows
    assert "1 finished goal" in listed.err
    assert [rows[name].split()[1] for name in ("44444444", "55555555")] == ["newer", "damaged"]
    assert "\x1b" not in listed.out

    (done,) = box.cli("goals", "list", "--status", "done", "--json").json
    assert (done["goal_id"], done["waits_for"]) == ("33333333", None)
    assert "damaged" in box.cli("goals", "show", "5555", code=64).err


def test_a_goal_shows_which_commit_each_verdict_is_for_and_the_commands_to_paste(box):
    def passed(source, commit):
        return [{"source": source, "status": "quality", "commit": commit, "passed": True}]

    unpriced = {"key": "k", "status": "plan", "on": "enter", "cost": {"usd": None}}
    judged = round_of(1, "request", OLD, verdicts=passed("judge", OLD), invocations=[unpriced])
    rebased = round_of(2, "rebase", NEW, verdicts=passed("verify", NEW), verify_only=True)
    store(box, "11111111", status="review", rounds=[judged, rebased])

    shown = box.cli("goals", "show", "last").out
    assert f"judge on {OLD[:10]} (an earlier commit)\n" in shown
    assert f"verify on {NEW[:10]}\n" in shown
    assert "Round 2 (rebase, verified again and not judged again)" in shown
    assert "cost unknown" in shown
    assert "$" not in shown
    assert f"agister goals accept 11111111 --commit {NEW}\n" in shown
    as_json = box.cli("goals", "show", "last", "--json").json
    assert (as_json["candidate"], as_json["cost"]["usd"]) == (NEW, None)

    box.cli(*shlex.split(shown.splitlines()[-1])[1:])
    stored = json.loads((box.home / "goals/11111111/goal.json").read_text())
    assert stored["rounds"][-1]["kind"] == "decline"


def test_a_request_from_a_closed_stdin_is_an_empty_one(box):
    closed = ["sh", "-c", '"$@" <&-', "sh", *AGISTER, "goals", "add", "--file", "-"]
    done = subprocess.run(closed, cwd=box.repo, env=box.env, capture_output=True, text=True)
    assert (done.returncode, "the request is empty" in done.stderr) == (64, True)
