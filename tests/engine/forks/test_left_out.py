"""What a fork holds besides its patch is saved, and is no part of a verdict."""

import shlex
import tarfile

import pytest

from support.control import MENDED, ask, kill, mend, ran, resume, workflow
from support.forks import best_of, verdicts, writer

pytestmark = pytest.mark.slow


def test_ignored_files_stashes_and_other_branches_do_not_vanish(box):
    box.commit(
        {".gitignore": "lib/\n__pycache__/\n", "check.sh": "mkdir -p lib; : > lib/by-check\n"}
    )
    box.files({"draft.txt": "mine\n"})
    branch = "git switch -qc feat; echo paid > f; git add f; git commit -qm f; git switch -q -"
    best_of(
        box,
        writer(box, "leans", "mkdir lib; echo true > lib/a.sh; echo '. lib/a.sh' > check.sh"),
        writer(box, "stashes", "git stash -uq; echo x > draft.txt"),
        writer(
            box, "branches", f"{branch}; rm draft.txt; mkdir __pycache__; : > __pycache__/a.pyc"
        ),
        verify={"command": "sh check.sh"},
    )
    done = box.run()
    assert verdicts(done) == {"1/leans": "failed", "1/stashes": "failed", "1/branches": "won"}
    (archive,) = done.folder.glob("artifacts/left-out-*")
    with tarfile.open(archive) as saved:
        assert saved.getnames() == ["lib/a.sh"]
    warnings = "\n".join(done.json["warnings"])
    assert all(w in warnings for w in ("lib/a.sh", "left in feat", "uncommitted work in draft.txt"))
    box.git("fetch", "-q", done.folder / "artifacts/commits-fix.1.branches.bundle", "feat")
    assert box.git("show", "FETCH_HEAD:f") == "paid"
    box.cli("runs", "export", "last", "--to", box.notes, "--redact")
    assert not any(b"# v2 git" in path.read_bytes() for path in box.notes.rglob("*.bundle"))


def test_a_resume_that_is_killed_too_can_be_resumed(box):
    workflow(box, writer(box, "a", f"echo x >> a.txt; {MENDED} || kill -9 $PPID"))
    box.cli("run", "w", "--worktree", code=-9)
    mend(box)
    kill(box, "FORK_OPENED", "runs", "resume", "last")
    assert "+x\n+x\n" in (resume(box).folder / "artifacts/changes.patch").read_text()


def test_a_reuse_that_stops_in_its_forks_says_how_to_go_on_and_never_stacks(box):
    scene = {"answer": "ok", "cost_usd": 1, "write": {"new.txt": "x\n"}}
    box.settings({"agents/a.yaml": {"runtime": "scripted", "script": {"*": [scene]}}})
    best_of(box, ask("a", access="read-write"))
    box.run()
    best_of(box, ask("a", access="read-write"), count=4)
    stopped = box.run("--reuse", "last", "--max-cost", 2, code=2)
    advice = shlex.split(stopped.err.splitlines()[-1].partition(": agister ")[2])
    assert box.cli(*advice, "--json").json["cost"]["usd"] == 1

    box.files({"notes.md": "unrelated\n"})
    assert "paid for again" in box.run("--reuse", "last", code=3).error["message"]
    assert ran(box) == []
