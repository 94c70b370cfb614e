"""Pinned revisions, cleanliness, and places that are no git worktree."""

import json
import subprocess

from support.box import AGISTER, write
from support.worktrees import (
    PINNED,
    PINNED_INPUT,
    WRITER,
    add_submodule,
    files_in,
    git_state,
    patch_of,
    paths_in,
    refusal,
)

WITH_BRIEF = PINNED | {
    "input": {
        "params": PINNED_INPUT["params"] | {"brief": {}},
        "values": PINNED_INPUT["values"] | {"brief": {"source": "file", "path": "${param.brief}"}},
    }
}


def test_a_pinned_process_runs_only_with_head_at_its_revision(box):
    old, head = box.git("rev-parse", "HEAD"), box.commit()
    box.git("tag", "-am", "Tag", "v1")
    box.one_call(**PINNED)
    words = refusal(box.run("--param", "candidate=HEAD~", code=3), "worktree")
    assert f"works on {old[:12]}, but HEAD is at {head[:12]}; check out" in words
    assert "'--all' is not a commit" in refusal(
        box.run("--param", "candidate=--all", code=3), "input"
    )
    assert box.run("--param", "candidate=v1").call["head"] == head == box.git("rev-parse", "HEAD")


def test_a_commit_fails_a_pinned_call_only_and_stays(box):
    script = "echo more >> README.md; git commit -qam Mine; echo ok"
    box.one_call(script, **PINNED)
    done = box.run(code=1)
    assert (done.error["class"], len(done.events("WORKTREE_COMMITTED"))) == ("committed", 1)
    assert paths_in(patch_of(done)) == ["README.md"]
    box.one_call(script, **WRITER)
    assert box.run().events("WORKTREE_COMMITTED") == []
    assert box.git("log", "--format=%s").split() == ["Mine", "Mine", "First"]


def test_every_kind_of_dirt_is_named_and_left_as_it_is(box):
    box.commit({"assumed": "1\n", "staged": "1\n", "removed": "1\n"})
    box.git("config", "status.showUntrackedFiles", "no")
    box.git("update-index", "--assume-unchanged", "assumed")
    box.files({"staged": "2\n"})
    box.git("add", "staged")
    box.files({"staged": "1\n", "assumed": "2\n", "new/untracked": "1\n", "removed": None})
    (box.repo / "README.md").chmod(0o755)
    before = files_in(box.repo), git_state(box.repo / ".git")
    box.one_call("rm -r new", **WITH_BRIEF)
    words = refusal(box.run("--text", "brief=Do.", code=3), "worktree")
    assert all(n in words for n in ("README.md", "assumed", "new/untracked", "removed", "staged"))
    assert "commit or stash" in words
    assert "--allow-dirty" in words
    assert (files_in(box.repo), git_state(box.repo / ".git")) == before


def test_a_submodule_is_dirty_by_its_files_or_by_its_commit(box):
    lib = add_submodule(box)
    box.git("config", "submodule.lib.ignore", "all")
    box.one_call(verify={"command": "true"}, **WRITER)  # a verification implies both rules
    write(lib, {"code.txt": "two\n", "new": "1\n"})
    words = refusal(box.run(code=3), "worktree")
    assert "lib/code.txt" in words
    assert "lib/new" in words
    write(lib, {"code.txt": "one\n", "new": None})
    box.git("commit", "-q", "--allow-empty", "-m", "Moved", cwd=lib)
    assert "(lib)" in refusal(box.run(code=3), "worktree")


def test_ignored_files_settings_inputs_and_redirected_output_are_not_dirt(box):
    box.commit({".gitignore": "*.o\n", ".agister/prompts/p.md": "Old.\n"})
    box.files({"a.o": "", "my task.md": "Do.\n", ".agister/prompts/p.md": "New.\n"})
    box.files({".agister/prompts/extra.md": "More.\n", "app/.agister/prompts/x.md": "X.\n"})
    box.one_call("echo new > new; echo done >> 'my task.md'; echo ok", **WITH_BRIEF)
    command = [*AGISTER, "run", "w", "--json", "--param", "brief=my task.md"]
    with (box.repo / "out.json").open("w") as out, (box.repo / "err.log").open("w") as err:
        code = subprocess.call(command, cwd=box.repo, env=box.env, stdout=out, stderr=err)
    result = json.loads((box.repo / "out.json").read_text())
    assert (code, result["files_changed"]) == (0, ["new"])
    (warning,) = result["warnings"]
    assert warning.startswith("my task.md changed during the run")


def test_allow_dirty_starts_from_what_is_there(box):
    box.files({"README.md": "Mine.\n", "draft": "mine\n"})
    box.one_call("echo theirs >> README.md; echo ok", **PINNED)
    done = box.run("--allow-dirty")
    assert done.record["request"]["allow_dirty"] is True
    assert paths_in(patch_of(done)) == ["README.md"]
    assert patch_of(done).read_text().endswith(" Mine.\n+theirs\n")


def test_outside_git_only_a_process_that_needs_nothing_of_git_runs(box):
    plain = box.root / "plain"
    plain.mkdir()
    box.one_call("echo new > new; echo ok", **WRITER)
    done = box.run(cwd=plain)
    assert (plain / "new").exists()
    assert done.call["content"] == {"before": None, "after": None}
    assert done.events("NO_CHANGES") == []
    for needs in ({"workspace": {"clean": True}}, {"verify": {"command": "true"}}):
        box.one_call(**needs)
        words = refusal(box.run(cwd=plain, code=3), "worktree")
        assert f"{plain} is in no git worktree" in words
        assert "--dir" in words


def test_a_line_break_in_the_repositorys_path_is_named(box):
    box.one_call()
    moved = box.repo.rename(box.root / "two\nlines")
    assert "line break" in refusal(box.run(cwd=moved, code=3), "worktree")


def test_a_missing_git_is_named(box):
    box.one_call(**PINNED)
    words = refusal(box.run(env={"PATH": str(box.bin)}, code=3), "worktree")
    assert "git is not installed" in words


def test_dir_selects_the_worktree_while_files_come_from_the_launch_directory(box):
    box.commit({"app/.agister/prompts/p.md": "The project's prompt.\n"})
    write(box.root / "user", {"task.md": "The launch directory's task.\n"})
    box.one_call("pwd; cat", **WITH_BRIEF)
    arguments = ("--param", "brief=task.md", "--dir")
    done = box.run(*arguments, "../repo/app", cwd=box.root / "user")
    assert done.output.startswith(f"{box.repo}\n")
    assert "The project's prompt." in done.output
    assert "launch directory's task" in done.output
    assert "nowhere is not a directory" in box.run(*arguments, "nowhere", code=64).err
