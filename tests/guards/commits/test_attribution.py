"""Goals and the gate commit under the agent's name, and merged work is listed by its makers."""

import os
import shlex
import sys

import pytest

from agister.delivery.provenance.attribution import Attribution, Writer, attribution_for
from agister.guards.commits.history import Identity
from agister.record.store import Store
from agister.settings.formats.guards.commits import CommitGuard
from support.delivery.gate import advice, gate, ruled, set_up, work
from support.delivery.goals import hook, shell_goals
from support.delivery.publishing import candidate, judged
from support.delivery.syncing import published, synced
from support.delivery.worker import add, retried, stored, turns, worked

AS_AGENT = {"guards.yaml": {"commits": {"as_agent": True}}}
GUARD = f"{shlex.quote(sys.executable)} -m agister guard commits"
WHO = "--format=%an <%ae>, %cn <%ce>"
OPERATOR = "Agister-Operator: Test <test@example.com>"


def by(name):
    return f"{name} <test@example.com>, {name} <test@example.com>"


def trailers(box, commit):
    return box.git("log", "-1", "--format=%(trailers:only)", commit).splitlines()


def test_trailers_replace_forged_ones_and_join_those_that_are_there():
    writer = Writer("fixer", "codex", "1.2", "big\nOther: x")
    credit = Attribution("n", Identity("Ann", "a@a.test"), ["r1"], [writer], {})
    own = (
        "Agister-Run: r1\nAgister-Agent: fixer\nAgister-Runtime: codex 1.2\n"
        "Agister-Model: big Other: x\nAgister-Operator: Ann <a@a.test>"
    )

    assert credit.with_trailers("fix: it\n") == f"fix: it\n\n{own}"
    joined = credit.with_trailers("Fix\n\nagister-model: best\n\nWhy.\n\nRefs: 7")
    assert joined == credit.with_trailers(joined) == f"Fix\n\nWhy.\n\nRefs: 7\n{own}"


@pytest.mark.slow
def test_only_the_winner_of_a_contest_is_named_with_the_model_that_it_reported(box, monkeypatch):
    for name, script in {"small": "echo 1 > a", "large": "seq 9 > a", "reader": ":"}.items():
        box.agent(name, f"{script}; echo done")
    tries = [
        {"node": n, "ask": "Do.", "agent": n, "access": "read-write"} for n in ("small", "large")
    ]
    steps = [
        {"node": "fix", "best_of": {"steps": tries}},
        {"node": "r", "ask": "?", "agent": "reader"},
    ]
    box.settings({"workflows/w.yaml": {"steps": steps}})
    record = Store(box.home).read(box.run().id)
    for call in record.calls:
        call.model = "alias"
        for turn in call.turns:
            turn.model = "model-7"
    monkeypatch.setattr(os, "environ", dict(box.env))

    credit = attribution_for(box.repo, CommitGuard(as_agent=True), [record])

    assert credit.writers == [Writer("small", "command", None, "model-7")]


@pytest.mark.slow
def test_a_goal_names_its_agent_also_in_the_agents_own_commit_and_after_a_rebase(box):
    box.settings(AS_AGENT)
    # In GnuPG's place, which would be asked for a key by these words.
    box.program(
        "gpg",
        'echo "$3" >> "$NOTES/keys"; cat >/dev/null; echo x; printf "\\n[GNUPG:] SIG_CREATED " >&2',
    )
    box.git("config", "commit.gpgSign", "true")
    goal = judged(box, implement="echo 1 > work.txt; git add -A; git commit -qm Mine")
    (run,) = (e["runs"][0] for e in goal["rounds"][0]["invocations"] if e["skill"] == "implement")
    expected = [
        *(f"Agister-Run: {run}", "Agister-Agent: player", "Agister-Runtime: command"),
        *("Agister-Model: not exposed by the runtime", OPERATOR),
    ]
    assert box.git("log", WHO, f"main..{candidate(goal)}") == by("command agent (player)")
    assert trailers(box, candidate(goal)) == expected

    moved = box.commit({"other.txt": "x"})
    box.cli("goals", "accept", "last", "--verify-only")

    assert box.git("log", WHO, f"{moved}..main") == by("command agent (player)")
    assert trailers(box, "main") == expected
    assert box.git("log", "-1", "--format=%B").count("Agister-Run:") == 1
    assert "gpgsig" in box.git("cat-file", "commit", "main")
    assert set(box.note("keys").splitlines()) == {"Test <test@example.com>"}


@pytest.mark.slow
def test_a_commit_credits_all_whose_work_it_holds_and_nobody_else(box):
    def credited():
        rows = (row.split(": ") for row in trailers(box, stored(box, goal_id)["branch"]))
        return [value for key, value in rows if key in ("Agister-Agent", "Co-authored-by")]

    box.agent("first", "seq 9 > big; touch refused; echo done")
    box.agent("idle", "echo done")
    steps = [
        {"node": n, "ask": "Do.", "agent": n, "access": "read-write"} for n in ("first", "idle")
    ]
    box.settings(AS_AGENT | {"workflows/w.yaml": {"steps": steps}})
    mend = "git rm -qf refused; git commit -qm Mine; exit 1"
    shell_goals(box, mend, roles={"implement": {"guards": True}})
    hook(box, "pre-commit", "test ! -e refused")
    goal_id = add(box, "Do the work.", "--workflow", "w")
    box.cli("goals", "work", code=1)
    worktree = stored(box, goal_id)["worktree"]
    box.git("commit", "-qm", "His", "--allow-empty", "--author=Bob <b@a.test>", cwd=worktree)
    (box.notes / "implement.sh").write_text("echo $ROUND > big; git commit -qam Again")

    assert retried(box)["status"] == "review"  # with no repair for the name in "Again"
    assert credited() == ["Bob <b@a.test>", "first", "player"]

    box.commit({"big": "theirs"})
    box.cli("goals", "accept", "last", code=None)
    box.cli("goals", "work")
    assert stored(box, goal_id)["rounds"][-1]["kind"] == "conflict"
    assert credited() == ["Bob <b@a.test>", "first", "player"]


@pytest.mark.slow
def test_work_that_the_hook_would_refuse_for_its_name_is_refused_before_any_turn(box):
    set_up(box, implement=[work(points=["Which?"]), work()], advisor=[advice()], judge=[ruled()])
    shell_goals(box, branch="codex/${goal.id}")
    box.git("switch", "-qc", "claude/step")
    box.cli("guard", "install")

    assert "commits.as_agent: true" in gate(box, code=1)["reason"]
    assert "commits.as_agent: true" in worked(box, code=1)["error"]["message"]
    assert turns(box) == []

    box.settings({"guards.yaml": {"commits": {"as_agent": True, "agent_name": "Night Shift"}}})
    summary = gate(box)
    assert box.git("log", WHO, "main..") == "\n".join([by("Night Shift")] * 3)
    assert "Agister-Agent: default" in trailers(box, "HEAD^")  # the advisor, which only answered
    found = trailers(box, "HEAD~2")
    assert found[:2] == [f"Agister-Run: {summary['runs'][0]['run_id']}", "Agister-Agent: default"]


@pytest.mark.slow
def test_a_pull_request_names_the_operator_and_a_sync_passes_the_hook(box, forge):
    box.settings(AS_AGENT)
    hook(box, "pre-push", f'{GUARD} --pre-push "$1"')
    goal_id = published(box)
    assert (
        "- Operator: Test, published as `me`\n- Agent: `player`, on `command`." in forge.pull.body
    )
    assert "Model: not exposed by the runtime" in forge.pull.body
    forge.push(forge.pull.branch, {"theirs.txt": "x"})
    forge.push("main", {"round-1.txt": "another\n"})
    (box.notes / "implement.sh").write_text("echo both > round-1.txt")

    synced(box, goal_id)

    head = candidate(stored(box, goal_id))
    assert forge.tip(forge.pull.branch) == head
    made = box.git("log", "--format=%an/%cn", f"{forge.tip('main')}..{head}").splitlines()
    agent = "command agent (player)/command agent (player)"
    assert made == [agent, "Person/Person", agent]
    assert box.git("log", "-1", "--format=%p", head).count(" ") == 1
    assert trailers(box, head)[-1] == OPERATOR


def test_the_inventory_goes_by_the_commits_that_a_squash_hides(box, any_forge):
    forge, expected = any_forge, []
    for kind, branch, commits in (
        ("human", "fix", [("Abbott", "Fix\n\nCo-authored-by: Ann <bot@a.test>")]),
        ("unattributed", "codex/a", [("Ann", "Fix")]),
        ("assisted", "b", [("Ann", "Fix\n\nCo-Authored-By: Claude <c@a.test>")]),
        ("mixed", "claude/c", [("Claude", "Fix"), ("Ann", "Mend")]),
        ("agent", "d", [("renovate[bot]", "Update")]),
        (None, "claude/closed", [("Claude", "Try")]),
    ):
        for number, (name, message) in enumerate(commits):
            forge.repository.env["GIT_AUTHOR_NAME"] = name
            forge.push(branch, {f"{kind}{number}": "x"}, message)
        pull = forge.open_pull(branch)
        forge.merge(pull, delete_branch=True) if kind else forge.close(pull)
        expected[:0] = [(pull.number, kind)] if kind else []
    forge.page_size = 4

    report = box.cli("guard", "commits", "--inventory", "--json").json

    assert [(each["number"], each["provenance"]) for each in report["pull_requests"]] == expected
    assert report["pull_requests"][1]["authors"] == ["Claude", "Ann"]
    shown = box.cli("guard", "commits", "--inventory", "--limit", "1").out.splitlines()
    assert shown[0].split()[:2] == [f"#{expected[0][0]}", "agent"]
    assert shown[1:] == ["commits: 1 merged pull request, 1 agent"]
