import pytest

from support.control import MENDED, WRITER, command, mend, ran, resume, workflow
from support.fakes.claude_turns import gate
from support.forks import checkouts, git_state, writer


def test_it_takes_no_hold_and_leaves_the_worktree_untouched(box):
    box.commit({"app.txt": "start\n"})
    box.files({"app.txt": "start\nuncommitted\n"})
    script = (
        f'echo more >> app.txt; git stash -q; git stash pop -q; echo x > "$NOTES/in"; {gate("go")}'
    )
    workflow(box, writer(box, "edit", script, verify={"command": "grep uncommitted app.txt"}))
    workflow(box, command("mine", "echo mine > mine.txt", **WRITER), name="other")
    before = git_state(box)
    started = box.start("run", "w", "--worktree", "--json")
    box.note("in")
    box.run(workflow="other")
    (box.notes / "go").touch()
    done = started.finish(0)
    assert (git_state(box), checkouts(box)) == (before, [])
    assert (box.repo / "app.txt").read_text() == "start\nuncommitted\n"
    assert done.json["files_changed"] == ["app.txt"]
    assert " uncommitted\n+more\n" in (done.folder / "artifacts/changes.patch").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("is_kept", [True, False])
def test_a_resume_goes_on_in_the_fork_whatever_the_user_has_done_since(box, is_kept):
    box.files({"draft.txt": "draft\n"})
    late = writer(box, "late", f"cat draft.txt >> late.txt; {MENDED} || exit 1")
    workflow(box, writer(box, "first", "echo first > first.txt"), late)
    box.run("--worktree", code=1)
    assert checkouts(box) == ["lock", "run"]
    if not is_kept:
        next(box.home.glob("forks/*/run")).rename(box.root / "gone")
    box.commit({"draft.txt": "rewritten\n"})
    ran(box), mend(box)
    done = resume(box)
    assert (ran(box), checkouts(box)) == (["late"], [])
    assert done.json["files_changed"] == ["first.txt", "late.txt"]
    assert "+draft\n+draft\n" in (done.folder / "artifacts/changes.patch").read_text()
    assert box.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_reuse_works_between_a_fork_and_the_worktree(box):
    first = writer(box, "first", "echo first > a.txt", verify={"command": "test -s a.txt"})
    workflow(box, first, writer(box, "second", "echo old >> a.txt"))
    box.run()
    ran(box)
    workflow(box, first, writer(box, "second", "echo new >> a.txt"))
    done = box.run("--reuse", "last", "--worktree")
    assert ran(box) == ["second"]
    assert "+first\n+new\n" in (done.folder / "artifacts/changes.patch").read_text()
    box.git("clean", "-fq")
    again = box.run("--reuse", "last")
    assert (ran(box), again.json["files_changed"]) == ([], ["a.txt"])
    assert box.git("status", "--porcelain") == ""
