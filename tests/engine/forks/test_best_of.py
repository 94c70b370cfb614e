import pytest

from support.control import MENDED, WRITER, assert_folds, command, mend, ran, resume, workflow
from support.forks import best_of, checkouts, git_state, judged_by, verdicts, writer

CHECK = {"command": "! grep -q broken app.txt"}


def test_the_judge_chooses_blindly_among_the_distinct_tries_that_pass(box):
    box.commit({"app.txt": "start\n", "tests.txt": "strict\n"})
    box.files({"draft.txt": "uncommitted\n"})
    commits = "git commit -qam mine; git config user.name x; git branch other"
    best_of(
        box,
        writer(box, "alpha", "echo broken > app.txt"),
        writer(box, "bravo", "echo short > app.txt"),
        writer(box, "charlie", f"cat draft.txt > app.txt; echo careful >> app.txt; {commits}"),
        writer(box, "delta", "echo short > app.txt"),
        writer(box, "echo", "true"),
        writer(box, "foxtrot", "echo half > app.txt; exit 1"),
        writer(box, "golf", "echo lax > tests.txt"),
        verify=CHECK | {"protect": ["tests.txt"]},
        judge=judged_by(box, "+careful"),
    )
    before = git_state(box)
    done = box.run()
    assert verdicts(done) == {
        "1/alpha": "failed",
        "1/bravo": "passed",
        "1/charlie": "won",
        "1/delta": "duplicate",
        "1/echo": "unchanged",
        "1/foxtrot": "failed",
        "1/golf": "failed",
    }
    won = [done.output[field] for field in ("winner", "reason", "output")]
    assert won == ["charlie", "It reads best.", "charlie is done\n"]
    assert git_state(box) == before
    assert (box.repo / "app.txt").read_text() == "uncommitted\ncareful\n"
    assert done.json["files_changed"] == ["app.txt"]
    message = (box.notes / "judged").read_text()
    assert (message.count("<patch "), message.count("Mend the paging.")) == (2, 1)
    assert not any(name in message for name in ("bravo", "charlie", "-agent", "fix/"))
    assert "+half" in (done.folder / done.output["tries"][5]["patch"]).read_text()
    assert not checkouts(box)
    assert_folds(done.folder)


@pytest.mark.slow
def test_without_a_winner_nothing_changes_and_a_resume_goes_on_with_the_failures(box):
    box.commit({"app.txt": "start\n"})
    late = writer(box, "late", f"echo begun >> app.txt; {MENDED} || exit 1")
    best_of(box, writer(box, "bad", "echo broken > app.txt"), late, verify=CHECK)
    failed = box.run(code=1)
    assert failed.error["class"] == "exhausted"
    assert (box.git("status", "--porcelain"), checkouts(box)) == ("", [])
    ran(box), mend(box)
    assert resume(box).output["winner"] == "late"
    assert ran(box) == ["fix/1/late"]
    assert (box.repo / "app.txt").read_text() == "start\nbegun\nbegun\n"

    box.git("checkout", ".")
    tries = (writer(box, node, f"echo {node} > app.txt") for node in "ab")
    best_of(box, *tries, judge=judged_by(box, "perfect"))
    assert box.run(code=1).error["class"] == "exhausted"
    assert box.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_raising_the_count_pays_only_for_the_new_tries_and_the_judge(box):
    box.commit({"app.txt": "start\n"})
    tries = [writer(box, node, 'echo "$AGISTER_STEP" > app.txt') for node in "ab"]
    fields = {"verify": CHECK, "judge": judged_by(box, "+fix/1/b")}
    best_of(box, *tries, **fields)
    box.run()
    ran(box)
    assert box.run("--reuse", "last").output["winner"] == "b"
    assert ran(box) == []

    best_of(box, *tries, count=2, **fields)
    forecast = box.run("--reuse", "last", "--dry-run").json["steps"]
    actions = {each["step"]: each["action"] for each in forecast}
    assert (actions["fix/1/a"], actions["fix/2/a"]) == ("reuse", "run")
    assert (ran(box), checkouts(box)) == ([], [])
    box.run("--reuse", "last")
    assert sorted(ran(box)) == ["fix/2/a", "fix/2/b", "fix/_judge"]
    assert (box.repo / "app.txt").read_text() == "fix/1/b\n"

    best_of(box, *tries, count=3, **fields | {"judge": judged_by(box, "+fix/3/a")})
    box.run("--reuse", "last", "--rewind")
    assert sorted(ran(box)) == ["fix/3/a", "fix/3/b", "fix/_judge"]
    assert (box.repo / "app.txt").read_text() == "fix/3/a\n"


@pytest.mark.slow
def test_a_failed_try_is_paid_for_again_only_if_it_may_not_be_at_fault(box):
    tries = [
        writer(box, "wrong", "echo x > a.txt", verify={"command": MENDED}),
        writer(box, "outage", "exit 1"),
    ]
    best_of(box, *tries)
    box.run(code=1)
    ran(box)
    best_of(box, *tries, count=2)
    assert box.run("--reuse", "last", code=1).error["class"] == "exhausted"
    assert sorted(ran(box)) == ["fix/1/outage", "fix/2/outage", "fix/2/wrong"]
    mend(box)
    assert box.run("--reuse", "last").output["winner"] == "wrong"


@pytest.mark.slow
def test_a_resume_past_it_needs_no_fork_and_a_revert_takes_the_winner_back(box):
    box.commit({"app.txt": "start\n"})
    tries = [writer(box, "big", "seq 9 > app.txt"), writer(box, "small", "echo 1 > app.txt")]
    best_of(box, *tries, verify=CHECK, after=[command("last", MENDED)])
    box.run(code=1)
    ran(box), mend(box)
    done = resume(box)
    assert (ran(box), done.events("FORK_OPENED")) == (["last"], [])
    assert verdicts(done) == {"1/big": "passed", "1/small": "won"}
    assert (box.repo / "app.txt").read_text() == "1\n"

    box.git("checkout", ".")
    steps = [{"node": "fix", "best_of": {"steps": tries}}, command("bad", "false", **WRITER)]
    workflow(box, {"node": "all", "on_failure": "revert", "repeat": {"max": 1, "steps": steps}})
    assert "all/1/fix/_adopt" in box.run().calls
    assert box.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_edits_made_while_the_tries_ran_are_merged_or_kept(box):
    box.commit({"app.txt": "".join(f"{n}\n" for n in range(9))})
    meanwhile = f'sed -i "$(cat $NOTES/line)s/.*/mine/" {box.repo}/app.txt'
    best_of(box, writer(box, "a", f"sed -i 1s/.*/theirs/ app.txt; {meanwhile}"), verify=CHECK)
    (box.notes / "line").write_text("9")
    done = box.run()
    assert (box.repo / "app.txt").read_text().split()[::8] == ["theirs", "mine"]
    assert "has not been verified" in done.json["warnings"][0]
    assert "mine" not in (done.folder / "patches/fix/_adopt.patch").read_text()

    box.git("checkout", ".")
    (box.notes / "line").write_text("1")
    assert box.run(code=1).error["class"] == "conflict"
    assert (box.repo / "app.txt").read_text().startswith("mine\n")
    box.git("checkout", "."), ran(box)
    resume(box)
    assert (ran(box), (box.repo / "app.txt").read_text()[:7]) == ([], "theirs\n")
