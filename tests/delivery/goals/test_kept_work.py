"""Nothing that only a goal's worktree or the user's checkout holds is lost."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from support.delivery.goals import hook, shell_goals
from support.delivery.worker import add, merges, stored, worked

pytestmark = pytest.mark.slow

ALLOW_FILES = "git -c protocol.file.allow=always"


def files_in(folder):
    paths = (p for p in folder.rglob("*") if p.is_file() and ".git" not in p.parts)
    return {str(p.relative_to(folder)): (p.read_bytes(), p.stat().st_mode) for p in paths}


def kept(goal):
    folder = Path(goal["kept"])
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


def strip_results(box):
    box.git("config", "filter.strip.clean", "grep -v ^OUT")
    box.commit({".gitattributes": "*.nb filter=strip\n", "x.nb": "code\n"})


def test_what_the_agent_wrote_and_no_commit_holds_is_kept_and_nothing_else(box):
    strip_results(box)
    box.commit({".gitignore": "*.env\ndeps/\nout/\n__pycache__/\n"})
    box.files({"same.env": "same", "edited.env": "old"})
    script = """
        mkdir out __pycache__; echo result > out/r; echo x >__pycache__/c.pyc; echo new >edited.env
        echo patched > deps/b; echo more >> x.nb; echo OUT >> x.nb; echo done > work.txt
    """
    shell_goals(box, script, copy=["*.env"], setup="mkdir deps; echo a > deps/a; echo b > deps/b")
    goal_id = add(box)

    told = box.cli("goals", "work", "--auto-accept").err

    assert kept(goal := stored(box, goal_id)) == {
        "worktree/out/r": "result\n",
        "worktree/edited.env": "new\n",
        "worktree/deps/b": "patched\n",
        "worktree/x.nb": "code\nmore\nOUT\n",
    }
    assert goal["kept"] in told
    assert goal["kept"] in box.cli("goals", "show", goal_id).out


def test_a_file_in_a_cache_folder_is_kept_unless_it_is_the_tools_own_output(box):
    box.commit({".gitignore": "target/\n.venv/\n.*_cache/\n__pycache__/\n"})
    written = ["__pycache__/notes", ".pytest_cache/notes", ".venv/lib/patched.py"]
    written += ["target/report.md", "target/debug/app.txt", "target/debug/examples/report.md"]
    written += ["target/debug/build/notes", ".mypy_cache/3.11/notes", ".pytest_cache/v/notes"]
    built = ["__pycache__/a.cpython-311.pyc", ".pytest_cache/v/cache/nodeids"]
    built += [".mypy_cache/3.11/a.data.json", ".ruff_cache/0.6.9/123", ".ruff_cache/CACHEDIR.TAG"]
    built += ["target/CACHEDIR.TAG", "target/.rustc_info.json"]
    hashed = [".fingerprint/a-0123456789abcdef/lib-a", "deps/liba-0123456789abcdef.rlib"]
    hashed += ["incremental/a-2f9xk1m0qz7rb/s.lock", "examples/b", "examples/b.d", ".cargo-lock"]
    built += [f"target/debug/{name}" for name in hashed]
    built += ["target/debug/app", "target/debug/app.d"]

    def writing(names, text):
        return f"for f in {' '.join(names)}; do mkdir -p $(dirname $f); echo {text} > $f; done"

    installed = [".venv/CACHEDIR.TAG", ".venv/lib/patched.py", ".venv/lib/untouched.py"]
    script = writing([*written, *built, "work.txt"], "written")
    shell_goals(box, script, setup=writing(installed, "old"))

    goal = worked(box, "--auto-accept")

    assert kept(goal) == {f"worktree/{name}": "written\n" for name in written}


def test_a_rebase_does_not_overwrite_the_only_copy_of_an_ignored_file(box):
    box.commit({".gitignore": "notes\nlater\n"})
    shell_goals(box, "echo mine | tee notes later > work.txt")
    goal_id = worked(box)["goal_id"]
    box.commit({".gitignore": "", "notes": "theirs\n"})

    box.cli("goals", "accept", goal_id)

    assert kept(stored(box, goal_id)) == {"worktree/notes": "mine\n", "worktree/later": "mine\n"}


def test_cancel_keeps_a_nested_repository_a_lost_commit_and_work_that_a_hook_refuses(box):
    script = """
        echo a > a; git add a; git commit -qnm Dropped; git rev-parse HEAD > "$NOTES/dropped"
        git reset -q --hard HEAD^; echo loose > loose
        git init -q inner; cd inner; echo i > i; git add i; git commit -qm Inner
    """
    shell_goals(box, script)
    hook(box, "pre-commit", "exit 1")
    worktree = worked(box, code=1)["worktree"]

    done = box.cli("goals", "cancel", "last", "--json")

    folder = Path(done.json["kept"], "worktree")
    assert (done.json["kept"] in done.err, Path(worktree).exists()) == (True, False)
    assert box.git("log", "--format=%s", cwd=folder / "inner") == "Inner"
    assert (folder / "loose").read_text() == "loose\n"
    assert "refs/agister" in box.git("for-each-ref", "--contains", box.note("dropped"))


@pytest.mark.parametrize("by", ["setup", "agent"])
@pytest.mark.parametrize("deleted", [False, True])
def test_a_commit_in_a_submodule_outlives_the_worktree(box, by, deleted):
    shutil.copytree(box.repo, box.root / "library")
    box.git(*ALLOW_FILES.split()[1:], "submodule", "add", box.root / "library", "sub")
    box.commit()
    fetch = f"{ALLOW_FILES} submodule -q update --init"
    script = (
        'cd sub; echo fix > fix; git add fix; git commit -qm Fix; git rev-parse HEAD > "$NOTES/c"'
    )
    script = f'[ "$ROUND" = 1 ] || exit 0; {fetch if by == "agent" else ":"}; {script}'
    shell_goals(box, script, setup=fetch if by == "setup" else None)
    # Where setup fetches submodules, it cannot get that commit, and so the goal fails.
    goal = worked(box, code=1 if by == "setup" else 0)
    if deleted:
        shutil.rmtree(goal["worktree"])

    goal = box.cli("goals", "cancel" if by == "setup" else "accept", "last", "--json").json

    (saved,) = Path(goal["kept"], "modules").iterdir()
    assert box.git("--git-dir", saved, "show", f"{box.note('c')}:fix") == "fix"
    assert box.git("show", f"{box.note('c')}:fix", cwd=box.repo / "sub") == "fix"


def test_a_merge_keeps_what_a_filter_hid_in_the_users_file(box):
    strip_results(box)
    shell_goals(box, "echo more >> x.nb")
    goal_id = worked(box)["goal_id"]
    box.files({"x.nb": "code\nOUT: nine hours\n"})
    box.git("add", "x.nb")

    box.cli("goals", "accept", goal_id)

    assert kept(stored(box, goal_id)) == {"checkout/x.nb": "code\nOUT: nine hours\n"}


@pytest.fixture
def stopping_merge(box):
    """A goal in review. While `$NOTES/trap` exists, checking out its last file runs that."""
    box.git("config", "filter.trap.smudge", '[ ! -e "$NOTES/trap" ] || . "$NOTES/trap"; cat')
    box.git("config", "filter.trap.clean", "cat")
    box.git("config", "filter.trap.required", "true")
    box.commit({".gitattributes": "z filter=trap\n", "a": "a\n", "b": "b\n", "gone": "g", "z": "z"})
    (box.repo / "a").chmod(0o600)
    shell_goals(box, "echo new | tee a b > z; rm gone; mkdir gone; echo n > gone/n")
    return worked(box)["goal_id"]


def test_a_merge_that_fails_halfway_is_undone_exactly(box, stopping_merge):
    before = files_in(box.repo)
    (box.notes / "trap").write_text("exit 1")

    box.cli("goals", "accept", "last", code=3)

    assert (files_in(box.repo), box.git("status", "--porcelain")) == (before, "")
    (box.notes / "trap").unlink()
    assert box.cli("goals", "accept", "last", "--json").json["kept"] is None
    assert (box.repo / "gone/n").read_text() == "n\n"


@pytest.mark.parametrize("then", ["work", "cancel", "edit"])
def test_a_merge_whose_git_was_killed_is_finished_or_undone(box, stopping_merge, then):
    before = files_in(box.repo)
    (box.notes / "trap").write_text('echo $$ > "$NOTES/pid"; exec sleep 600')
    accept = box.start("goals", "accept", "last")
    group = os.getpgid(int(box.note("pid")))
    accept.process.kill()
    accept.finish()
    os.killpg(group, signal.SIGKILL)
    (box.notes / "trap").unlink()
    (box.repo / ".git/index.lock").unlink()  # as git's own message advises
    assert (box.repo / "a").read_text() == "new\n"

    if then == "cancel":
        box.cli("goals", "cancel", "last")
        assert (files_in(box.repo), merges(box)) == (before, 0)
    elif then == "edit":
        box.files({"b": "mine\n"})
        assert "uncommitted work" in box.cli("goals", "work", code=1).out
        assert files_in(box.repo) == before | {"b": (b"mine\n", before["b"][1])}
    else:
        box.cli("goals", "work")
        assert (merges(box), box.git("status", "--porcelain")) == (1, "")


def test_what_a_second_setup_deletes_or_overwrites_is_kept(box):
    box.commit({".gitignore": "deps/\n"})
    script = 'echo x >> n; [ "$ROUND" = 2 ] || { echo patched > deps/a; echo added > deps/b; }'
    shell_goals(box, script, setup="mkdir deps; echo fresh > deps/a")
    worked(box)
    shell_goals(box, script, setup="mkdir -p deps; echo fresh > deps/a; rm -f deps/b")
    box.cli("goals", "decline", "last", "--reason", "More.")
    box.cli("goals", "work")

    files = kept(box.cli("goals", "cancel", "last", "--json").json)

    assert (files["worktree/deps/a"], files["worktree/deps/b"]) == ("patched\n", "added\n")


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads every folder")
def test_the_files_of_a_folder_that_cannot_be_read_are_kept(box):
    box.commit({".gitignore": "out/\n"})
    writes = "mkdir -p out/a/b out/c; echo mine | tee out/a/b/f out/c/f > work.txt"
    shell_goals(box, f"{writes}; chmod 0 out/a/b; chmod 300 out/a; chmod 600 out/c")

    files = kept(worked(box, "--auto-accept"))

    assert files == {"worktree/out/a/b/f": "mine\n", "worktree/out/c/f": "mine\n"}
