"""What the commands that read runs say of tries, forks and wins."""

import re

import pytest

from support.box import Box
from support.control import command, kill, resume, workflow
from support.forks import best_of, judged_by
from support.web.tries import CHECK, every_verdict, paid

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def judged(tmp_path_factory, tools, template):
    box = Box(tmp_path_factory.mktemp("judged").resolve(), tools, template)
    every_verdict(box)
    return box, box.run()


def wins(box, *flags):
    found = box.cli("runs", "stats", "--json", *flags).json["wins"]
    return found, {"+".join(row["agents"]): row for row in found["rows"]}


def figures(rows, *names):
    return {agent: tuple(row[name] for name in names) for agent, row in rows.items()}


def test_a_duplicate_shares_the_win_and_an_unknown_cost_is_not_zero(judged):
    box, _ = judged
    found, rows = wins(box, "--by", "agent")
    assert figures(rows, "wins", "shared_wins", "passed", "mean_usd", "usd_per_win") == {
        "neat": (1, 1, 1, 0.5, 0.5),
        "twin": (1, 1, 1, 0.25, 0.25),
        "wordy": (0, 0, 1, None, None),
        "rash": (0, 0, 0, 0.125, None),
        "idle": (0, 0, 0, 0.0625, None),
    }
    assert (rows["wordy"]["cost"]["usd"], found["judge_cost"]["usd"]) == (None, None)
    text = box.cli("runs", "stats", "--by", "agent").out
    assert re.search(r"^twin +100% \(1/1, 1 shared\) +1 +1 +\$0.25 +\$0.25 +\$0.25 ", text, re.M)
    assert not re.search("^- ", text, re.M)  # an adoption is no agent's call
    steps = box.cli("runs", "stats", "--by", "step", "--json").json["rows"]
    assert {"fix/*/neat", "fix/*/neat/_verify", "fix/_judge"} < {row["step"] for row in steps}


def test_a_selection_counts_once_however_it_is_repeated(box):
    two = {"node": "pair", "uses": "workflow:pair"}
    workflow(box, paid(box, "x", {"x": "1\n"}, 1), paid(box, "y", {"y": "1\n"}, 2), name="pair")
    tries = paid(box, "a", {"a": "1\n"}, 0.5), two
    best_of(box, *tries, after=[command("then", access="read-only")])
    kill(box, "TRY_SELECTED")
    resumed = resume(box)
    names = "selections", "wins", "tries", "mean_usd"
    found, rows = wins(box)
    assert (found["selections"], found["repeated"]) == (1, 1)
    assert figures(rows, *names) == {"a": (1, 1, 1, 0.5), "x+y": (1, 0, 1, 3)}

    best_of(box, *tries, count=2)
    box.run("--reuse", resumed.id)
    best_of(box, *tries, judge=judged_by(box, "no such patch"))
    box.run("--worktree", "--agent", "a=y", code=1)
    found, rows = wins(box)
    assert (found["selections"], found["no_winner"], found["repeated"]) == (2, 1, 2)
    assert figures(rows, *names) == {"a": (1, 1, 2, 0.5), "x+y": (2, 0, 3, 3), "y": (1, 0, 1, 2)}
    assert (rows["a"]["usd_per_win"], rows["x+y"]["cost"]["usd"]) == (1, 9)


def test_the_tries_are_listed_and_each_has_its_own_patch(judged):
    box, done = judged
    shown = box.cli("runs", "show", done.id)
    assert shown.json == done.record
    for text in (shown.err, done.err):
        assert re.search(r"fix/1/rash +rash +failed +failed +\$0.12 .* exited with code 1", text)
        assert re.search("fix/1/twin +twin +duplicate .* the same content as fix/1/neat", text)
    assert "[fix/_adopt] adopting the changes of fix/1/neat" in done.err
    assert box.cli("runs", "show", done.id, "--step", "fix").json["winner"] == "fix/1/neat"
    assert "winner=fix/1/neat judge=judge" in box.cli("runs", "events", done.id).out

    def changed(step):
        patch = box.cli("runs", "patch", done.id, "--step", step).out
        return re.findall(r"^\+\+\+ b/(.*)", patch, re.M)

    assert (changed("fix"), changed("fix/1/rash")) == (["fix.txt"], ["broken"])
    refused = box.cli("runs", "patch", done.id, "--step", "fix/1", code=64)
    assert "name one of fix/1/" in refused.err


def test_a_trace_puts_a_try_and_its_check_under_its_fork(judged):
    box, done = judged
    spans = {s["name"]: s for s in box.cli("runs", "trace", done.id, "--json").json["spans"]}
    fork, group = spans["fork fix/1/rash"], spans["step fix"]
    inside = {name for name, span in spans.items() if span["parent_id"] == fork["span_id"]}
    assert inside == {"step fix/1/rash", "step fix/1/rash/_verify"}
    assert (fork["parent_id"], fork["error"]) == (group["span_id"], "verification")
    assert fork["attributes"]["agister.try.verdict"] == "failed"
    assert (group["attributes"]["agister.best_of.winner_agents"], group["error"]) == (
        ["neat"],
        None,
    )


def test_the_order_in_which_forks_start_is_no_difference(box):
    a, b = paid(box, "a", {"a": "1\n"}, 1), paid(box, "b", {"b": "1\n2\n"}, 1)
    best_of(box, a, b, max=1, verify=CHECK)
    first = box.run("--worktree")
    best_of(box, b, a, max=1, verify={"command": "test -e b"})
    diff = box.cli("runs", "diff", first.id, box.run("--worktree").id, "--json").json
    steps = {step["step"]: step for step in diff["steps"]}
    assert [steps[f"fix/1/{node}"]["state"] for node in "ab"] == ["same", "same"]
    assert steps["fix"]["outcomes"][0]["what"] == "winner"
    assert "content after" in [each["what"] for each in diff["outcomes"]]


def test_advice_on_a_commit_in_a_fork_leaves_the_users_repository_alone(box):
    box.one_call(
        "git commit -q --allow-empty -m Mine; echo done",
        input={"values": {"at": {"source": "git.revision"}}},
        workspace={"access": "read-write", "revision": "at"},
    )
    done = box.run("--worktree", code=1)
    (fork,) = done.record["forks"]
    lines = [one["command"] for one in box.cli("runs", "next", done.id, "--json").json["next"]]
    assert any(line.startswith(f"git -C {fork['path']} reset") for line in lines)
    assert not any(line.startswith(f"git -C {box.repo} ") for line in lines)
    assert "--worktree" in lines[-1]
    assert fork["path"] in box.cli("runs", "show", done.id).err
