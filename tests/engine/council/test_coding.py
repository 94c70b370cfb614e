"""Where a coding council's writers work: in forks or in turn, and in a sandbox."""

import json
import shutil

import pytest

from support.control import completed_in, kill, resume
from support.councils import claims, council_of, made, result, said, seat, sent, spawn, step, vote
from support.sweeps import sampled

pytestmark = pytest.mark.slow
SHARES = 16
NEEDS_GLUE = "test ! -e a.txt || test ! -e c.txt || test -e glue.txt"
WAVE = range(14, 150)  # the numbers of its events


def writes(*moves, **files):
    return result(*moves) | {"write": {f"{name}.txt": text for name, text in files.items()}}


def coding(box, steps, scenes, check="true", **council):
    """Seat one writer, who has these steps, and nothing to wait for in any."""
    plan = {"c/plan/ana": said(steps=[step(name, "ana") for name in steps])}
    seat(box, plan | scenes, names=["ana"], mode="coding", **council)
    box.settings({"verifies/repo.yaml": {"command": check}})


def warnings(done):
    return [event["message"] for event in done.events("WARNING")]


def test_writers_work_in_forks_and_mend_a_conflict_and_a_check_that_fails_together(box):
    scenes = {
        "c/execute/a/ana": [writes(spawn("scout"), a="A\n", both="A\n"), result()],
        "c/execute/b/ana": writes(both="B\n"),
        "c/execute/c/ana": writes(c="C\n"),
        "c/execute/b/2/ana": writes(both="A\nB\n"),
        "c/execute/c/2/ana": writes(c="C\n", glue="x"),
    }
    coding(box, "abc", scenes, NEEDS_GLUE, sandbox=False, guardrails={"max_calls": 6})

    stopped = box.run(code=2)
    done = box.cli("runs", "resume", stopped.id, "--max-calls", 20, "--json")
    again = box.cli("run", "--reuse", done.id, "--json")

    assert made(stopped).isdisjoint(made(done))
    assert made(again) == set()
    box.cli("run", "--reuse", again.id, "--dry-run")
    assert done.json["files_changed"] == ["a.txt", "both.txt", "c.txt", "glue.txt"]
    assert (box.repo / "both.txt").read_text() == "A\nB\n"
    assert [done.calls[f"c/execute/{name}/ana"]["workspace"] for name in "abc"] == [
        f"c/execute/{name}" for name in "abc"
    ]
    assert "+B" in sent(done, "c/execute/b/2/ana")
    assert "+B" in (done.folder / "patches/c/execute/b/_fork.patch").read_text()
    conflict, together = warnings(stopped)
    assert "conflict with others in both.txt" in conflict
    assert "execute/c do not pass the check" in together
    scout, writer = done.calls["c/execute/a/ana/scout"], done.calls["c/execute/a/ana"]
    assert (scout["writes"], scout["content"]["after"]) == (False, writer["content"]["before"])
    assert {task["status"] for task in council_of(done)["tasks"]} == {"completed"}
    assert not list(box.home.glob("forks/*/*/*"))
    box.cli("runs", "verify", done.id)
    box.cli("test", "--from", done.id)
    box.cli("test")


@pytest.mark.parametrize("cause", ["an ignored file", "an edit meanwhile"])
def test_the_worktree_never_gets_a_patch_that_passed_only_in_its_fork(box, cause):
    box.commit({".gitignore": "node_modules\n", "old.txt": ""})
    needs = "node_modules/dep" if cause == "an ignored file" else "old.txt"
    written = {"a.txt": "A", "node_modules/dep": ""}
    scenes = {
        "c/execute/a/ana": result() | {"write": written},
        "c/execute/a/2/ana": writes(a="A"),
        "c/execute/b/ana": result(),
    }
    (box.notes / "repo").symlink_to(box.repo)  # the check plays the person who edits
    check = f"test ! -e a.txt || {{ test -e {needs} && rm -f $NOTES/repo/old.txt; }}"
    coding(box, "ab", scenes, check, sandbox=False)

    done = box.run()

    assert not (box.repo / "a.txt").exists()
    assert [task["status"] for task in council_of(done)["tasks"]] == ["absent", "completed"]
    assert council_of(done)["members"][0]["absences"] == ["c/execute/a/2/ana"]
    assert "+A" in sent(done, "c/execute/a/2/ana")
    assert "+A" in (done.folder / "patches/c/execute/a/_fork.patch").read_text()


@pytest.mark.parametrize("width", [2, 1])
def test_a_commit_fails_the_council_only_if_it_is_in_the_users_worktree(box, width):
    plan = {"c/plan/ana": said(steps=[step("a", "bo"), step("bad", "bo")])}
    limit = {"max_parallel_agents": width}
    members = [{"name": "ana", "role": "chair", "agent": "a"}]
    members += [{"name": "bo", "role": "coder", "agent": "commits"}]
    coding(box, "", plan, "test ! -e bad.txt", sandbox=False, guardrails=limit, members=members)
    worked, claimed, signed = (json.dumps(s["answer"]) for s in (result(), claims(), vote("sign")))
    script = f"""case $AGISTER_STEP in
        c/execute/*) id=$(echo $AGISTER_STEP | cut -d/ -f3); echo $AGISTER_TURN > $id.txt
            git add $id.txt; git commit -qm "Do $id"; echo '{worked}';;
        c/claim/*) echo '{claimed}';;
        *) echo '{signed}';; esac"""
    box.settings({"agents/commits.yaml": {"runtime": "command", "command": ["sh", "-c", script]}})
    box.commit({})
    head = box.git("rev-parse", "HEAD")

    done = box.run(code=0 if width > 1 else 1)

    if width == 1:
        assert done.json["error"]["class"] == "committed"
        return
    assert box.git("rev-parse", "HEAD") == head
    assert done.json["files_changed"] == ["a.txt"]
    assert [task["status"] for task in council_of(done)["tasks"]] == ["completed", "absent"]
    assert any("adopted without any commit" in each for each in warnings(done))
    box.git("fetch", done.folder / "artifacts/commits-c.execute.a.bundle", "HEAD")
    assert "Do a" in box.git("log", "-1", "FETCH_HEAD")


@pytest.mark.parametrize(
    ("goals", "why"),
    sampled([({}, "does not pass in a new fork"), ({"setup": "false"}, "no fork can be used")]),
)
def test_writers_take_turns_where_a_fork_is_of_no_use(box, goals, why):
    box.commit({".gitignore": "built\n"})
    box.files({"built": ""})
    scenes = {"c/execute/a/ana": writes(a="A"), "c/execute/b/ana": writes(b="B")}
    coding(box, "ab", scenes, "test -e built", guardrails={"max_calls": 2})
    box.settings({"goals.yaml": goals})
    box.env["AGISTER_SANDBOX_TOOL"] = str(box.repo / "missing" / "bwrap")

    stopped = box.run(code=2)
    box.settings({"goals.yaml": {"copy": ["built"]}})
    done = box.cli("runs", "resume", stopped.id, "--max-calls", 20, "--json")

    unconfined, in_turn = warnings(stopped)
    assert "runs without a sandbox" in unconfined
    assert why in in_turn
    assert {done.calls[f"c/execute/{name}/ana"]["workspace"] for name in "ab"} == {None}
    assert done.json["files_changed"] == ["a.txt", "b.txt"]


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_a_writer_has_a_sandbox_unless_it_is_turned_off_and_the_check_is_as_before(box):
    hook = box.repo / ".git/hooks/planted"
    scenes = {
        "c/execute/a/ana": result() | {"write": {".git/hooks/planted": "x"}},
        "c/execute/b/ana": writes(b="B"),
    }
    check, in_turn = 'touch "$NOTES/checked"', {"max_parallel_agents": 1}
    coding(box, "ab", scenes, check, guardrails=in_turn)

    done = box.run()

    assert not hook.exists()
    assert (box.notes / "checked").exists()
    assert [task["status"] for task in council_of(done)["tasks"]] == ["absent", "completed"]
    assert done.calls["c/execute/b/ana"]["plan"]["enforced"]
    assert any("`sandbox: false`" in each for each in warnings(done))
    coding(box, "a", scenes, check, sandbox=False)
    assert warnings(box.run("--allow-dirty")) == []
    assert hook.exists()


@pytest.mark.parametrize("share", sampled(range(SHARES), at_most=1))
def test_a_kill_at_any_event_of_a_wave_in_forks_loses_and_repeats_no_work(box, share):
    scenes = {
        "c/execute/a/ana": [writes(spawn("scout"), a="A\n", both="A\n"), writes(a="A\n")] * 2,
        "c/execute/b/ana": [writes(both="B\n")] * 2,
        "c/execute/c/ana": [writes(c="C\n")] * 2,
        "c/execute/b/2/ana": [writes(both="A\nB\n")] * 2,
        "c/execute/c/2/ana": [writes(c="C\n", glue="x")] * 2,
        "c/execute/d/ana": [writes(bad="D\n")] * 9,
    }
    coding(box, "abcd", scenes, f"test ! -e bad.txt && ({NEEDS_GLUE})", sandbox=False)
    for seq in sampled(WAVE[share::SHARES], at_most=1):
        print(f"killed at event {seq}")
        killed = kill(box, seq)
        done = resume(box)
        assert made(done).isdisjoint(completed_in(killed))
        texts = {name: (box.repo / name).read_text() for name in done.json["files_changed"]}
        assert texts == {"a.txt": "A\n", "both.txt": "A\nB\n", "c.txt": "C\n", "glue.txt": "x"}
        statuses = [task["status"] for task in council_of(done)["tasks"]]
        assert statuses == ["completed"] * 3 + ["absent"]
        for name in texts:
            (box.repo / name).unlink()
