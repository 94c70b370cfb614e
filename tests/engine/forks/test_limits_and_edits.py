"""Forks under a budget, a cancel, an edited workflow and git's filters."""

import pytest

from support import councils
from support.control import MENDED, WRITER, ask, command, mend, ran, resume, workflow
from support.fakes.claude_turns import gate
from support.forks import best_of, checkouts, verdicts, writer

pytestmark = pytest.mark.slow


def test_the_tries_share_one_budget_and_a_resume_keeps_those_paid_for(box):
    scene = {"answer": "ok", "cost_usd": 1, "write": {"new.txt": "x\n"}}
    box.settings({"agents/a.yaml": {"runtime": "scripted", "script": {"*": [scene]}}})
    best_of(box, ask("a", **WRITER), count=6)
    stopped = box.run("--max-cost", 3, code=2)
    assert (stopped.error["class"], stopped.json["cost"]["usd"]) == ("budget", 3)
    assert box.git("status", "--porcelain") == ""
    done = resume(box, "--max-cost", 7)
    assert done.json["cost"]["usd"] == 3
    assert [*verdicts(done).values()] == ["won", *["duplicate"] * 5]
    assert not checkouts(box)


def test_a_council_in_a_fork_overshoots_by_at_most_one_turn(box):
    scenes = {k: [v[0] | {"cost_usd": 1}] for k, v in councils.script("ana").items()}
    councils.seat(box, scenes)
    stopped = box.run("--worktree", "--max-cost", 4, code=2)
    assert stopped.error["class"] == "budget"
    assert 4 <= stopped.json["cost"]["usd"] <= 5
    assert resume(box, "--max-cost", 100).output["text"]


def test_a_cancel_adopts_nothing_and_keeps_the_unfinished_work(box):
    slow = writer(box, "slow", f'echo begun >> b.txt; echo x > "$NOTES/in"; {gate("go")}')
    best_of(box, writer(box, "quick", "seq 5 > a.txt"), slow, max=1)
    started = box.start("run", "w", "--json")
    box.note("in")
    started.process.terminate()
    stopped = started.finish(2)
    assert box.git("status", "--porcelain") == ""
    assert "+begun" in (stopped.folder / "patches/fix/1/slow/_fork.patch").read_text()
    ran(box), (box.notes / "go").touch()
    assert resume(box).output["winner"] == "slow"
    assert (ran(box), (box.repo / "b.txt").read_text()) == (["fix/1/slow"], "begun\nbegun\n")


def test_a_check_added_before_a_resume_does_not_pass_an_unchecked_try(box):
    tries, last = [writer(box, "a", "echo a > a.txt")], [command("last", MENDED)]
    best_of(box, *tries, after=last)
    failed = box.run(code=1)
    mend(box), ran(box)
    best_of(box, *tries, after=last, verify={"command": "test -s a.txt"})
    assert f"--reuse {failed.id}" in resume(box, code=3).error["message"]
    done = box.run("--reuse", failed.id)
    assert (ran(box), done.calls["fix/1/a/_verify"]["status"]) == (["last"], "completed")


def test_bytes_that_git_does_not_see_survive_an_adoption(box):
    box.git("config", "filter.strip.clean", "grep -v output")
    box.commit({".gitattributes": "*.nb filter=strip\n*.bat eol=crlf\n"})
    box.commit({"a.nb": "code\noutput 1\n", "b.bat": b"one\r\n", "key": "old\n"})
    (box.repo / "key").chmod(0o600)
    script = "printf 'more\\noutput 2\\n' >> a.nb; printf 'two\\r\\n' >> b.bat; echo new > key"
    best_of(box, writer(box, "a", script))
    box.run()
    assert (box.repo / "a.nb").read_text() == "code\noutput 1\nmore\noutput 2\n"
    assert (box.repo / "b.bat").read_bytes() == b"one\r\ntwo\r\n"
    assert (box.repo / "key").stat().st_mode & 0o777 == 0o600

    meanwhile = f"echo 'output mine' >> {box.repo}/a.nb"
    best_of(box, writer(box, "a", f"echo last >> a.nb; {meanwhile}"))
    assert "were not applied" in box.run(code=1).error["message"]
    assert (box.repo / "a.nb").read_text().endswith("output 2\noutput mine\n")


def test_a_home_inside_the_worktree_stays_out_of_forks_and_patches(box):
    box.home = box.repo / "home"
    box.env["AGISTER_HOME"] = str(box.home)
    steps = [writer(box, node, f"ls -A > {node}.txt") for node in "ab"]
    workflow(box, {"node": "all", "parallel": {"steps": steps, "isolate": True}})
    assert box.run().json["files_changed"] == ["a.txt", "b.txt"]
    assert (box.repo / "a.txt").read_text().split() == [".git", "README.md", "a.txt"]
