"""The content id is the tree that committing everything not ignored would give."""

import os
import shutil
import subprocess

from support.box import write
from support.worktrees import (
    PINNED,
    WRITER,
    add_submodule,
    files_in,
    git_state,
    in_turns,
    new_repository,
    patch_of,
    paths_in,
    rebuilt,
    refusal,
)


def committed_tree(box):
    box.commit()
    return box.git("rev-parse", "HEAD^{tree}")


def test_an_edit_in_the_second_of_the_last_staging_is_seen(box):
    readme, then = box.repo / "README.md", (1_700_000_000, 1_700_000_000)
    box.git("config", "core.trustctime", "false")
    os.utime(readme, then)
    box.git("update-index", "--refresh")
    readme.write_text("B repository.\n")
    for path in (readme, box.repo / ".git/index"):
        os.utime(path, then)
    box.one_call(**PINNED)
    assert "README.md" in refusal(box.run(code=3), "worktree")


def test_files_that_the_index_hides_are_content(box):
    box.commit({name: f"{name}\n" for name in ("assumed", "skipped", "both", "gone")})
    box.git("update-index", "--assume-unchanged", "assumed", "both")
    box.git("update-index", "--skip-worktree", "skipped", "both", "gone")
    flags = box.git("ls-files", "-v")
    in_turns(box, "for f in assumed skipped both; do echo 2 > $f; done; rm gone", "true")
    assert box.run().json["files_changed"] == ["assumed", "both", "gone", "skipped"]
    assert box.git("ls-files", "-v") == flags


def test_what_a_sparse_checkout_leaves_out_is_not_deleted(box):
    box.commit({"in/a": "a\n", "out/b": "b\n", "out/c": "c\n"})
    box.git("sparse-checkout", "set", "--sparse-index", "in")
    in_turns(box, "echo 2 > in/a", "mkdir out; echo 2 > out/b; echo new > out/new")
    done = box.run()
    assert done.call["content"]["before"] == box.git("rev-parse", "HEAD^{tree}")
    assert done.json["files_changed"] == ["in/a", "out/b", "out/new"]


def test_a_file_leaves_the_content_when_any_rule_comes_to_ignore_it(box):
    in_turns(
        box,
        "mkdir -p deep/er .git/info; touch kept deep/er/a.tmp b.log c.bak d.swp",
        "echo '*.tmp' > deep/.gitignore",
        "echo '*.log' > .git/info/exclude",
        'mkdir -p "$HOME/.config/git"; echo "*.bak" > "$HOME/.config/git/ignore"',
    )
    done = box.run()
    assert done.json["files_changed"] == ["d.swp", "deep/.gitignore", "kept"]
    assert done.call["content"]["after"] == committed_tree(box)


def test_a_tracked_file_that_matches_an_ignore_rule_can_go_and_come_back(box):
    box.commit({"build.log": "1\n"})
    box.commit({".gitignore": "*.log\n"})
    in_turns(box, "rm build.log", "echo 2 > build.log")
    assert "+2" in patch_of(box.run()).read_text()


def test_a_file_that_was_ignored_at_the_start_never_enters_a_patch(box):
    box.commit({".gitignore": ".env\nforced\ncache/\n"})
    box.files({".env": "hunter2\n", "forced": "hunter2\n", "cache/old": "hunter2\n"})
    new_repository(box, box.repo / "cache/clone", {"inner": "hunter2\n"})
    new_repository(box, box.repo / "cache/unborn", {"inner": "hunter2\n"}, commit=False)
    in_turns(box, "git add -f forced; : > .gitignore", "echo more >> .env; echo new > cache/new")
    done = box.run()
    assert done.json["files_changed"] == [".gitignore", "cache/new"]
    assert not any(b"hunter2" in patch.read_bytes() for patch in done.folder.rglob("*.patch"))
    assert (box.repo / ".env").read_text() == "hunter2\nmore\n"


def test_a_submodules_files_are_content_and_its_git_directory_is_untouched(box):
    add_submodule(box, "vendor/lib")
    box.git("config", "submodule.vendor/lib.ignore", "all")
    before = git_state(box.repo / ".git")
    in_turns(box, "cd vendor/lib; echo two > code.txt; echo new > new.txt; touch built.o")
    done = box.run()
    assert done.json["files_changed"] == ["vendor/lib/code.txt", "vendor/lib/new.txt"]
    assert git_state(box.repo / ".git") == before
    box.files({"vendor/lib/built.o": None})
    assert files_in(rebuilt(box, patch_of(done))) == files_in(box.repo)


def test_a_submodule_that_is_not_checked_out_is_clean(box):
    add_submodule(box)
    box.git("submodule", "deinit", "-q", "lib")
    box.one_call(**PINNED)
    assert box.run().call["content"]["after"] == box.git("rev-parse", "HEAD^{tree}")


def test_nested_repositories_count_as_their_files_with_or_without_a_commit(box):
    make = 'for d in born unborn flat; do git init -q --template= $d; echo $d > "$d/f"; done'
    commit = "for d in born flat; do git -C $d add f; git -C $d commit -qm f; done"
    in_turns(box, f"{make}; {commit}", "git init -q --template= unborn/empty", "rm -rf flat/.git")
    done = box.run()
    assert done.json["files_changed"] == ["born/f", "flat/f", "unborn/f"]
    assert files_in(rebuilt(box, patch_of(done))) == files_in(box.repo)


def test_a_nested_repository_may_lose_its_git_directory_or_become_ignored(box):
    clone = "git clone -q --template= . copy; git clone -q --template= . scratch"
    in_turns(box, clone, "rm -rf copy/.git", "echo scratch > .gitignore")
    assert box.run().json["files_changed"] == [".gitignore", "copy/README.md"]


def test_a_linked_worktree_with_spaces_in_its_path_has_its_own_content(box):
    linked, home = box.root / "my work: é", box.root / "my home"
    box.git("worktree", "add", "-q", "--detach", linked)
    box.files({"only-in-main": "dirt\n"})
    in_turns(box, "echo new > 'a b.txt'")
    shutil.move(box.home, home)
    box.home = home
    done = box.run(cwd=linked, env={"AGISTER_HOME": str(home)})
    assert done.json["files_changed"] == ["a b.txt"]
    place = done.record["in_place"]
    assert (place["path"], place["repository"]) == (str(linked), str(box.repo / ".git"))


def test_variables_that_a_git_hook_passes_on_redirect_neither_the_run_nor_its_agent(box):
    other = new_repository(box, box.root / "other", {"elsewhere": "x\n"})
    before = git_state(other / ".git")
    env = {
        "GIT_DIR": str(other / ".git"),
        "GIT_WORK_TREE": str(other),
        "GIT_INDEX_FILE": str(other / ".git/index"),
        "GIT_OBJECT_DIRECTORY": str(other / ".git/objects"),
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_DIFF_OPTS": "-u0",
    }
    in_turns(box, "echo more >> README.md; git add README.md")
    done = box.run(env=env)
    assert done.call["head"] == box.git("rev-parse", "HEAD")
    assert " A repository.\n+more\n" in patch_of(done).read_text()
    assert git_state(other / ".git") == before


def test_a_merge_conflict_is_content_and_stays_unresolved_in_the_index(box):
    box.git("checkout", "-qb", "side")
    box.commit({"README.md": "side\n"})
    box.git("checkout", "-q", "main")
    box.commit({"README.md": "main\n"})
    subprocess.run(["git", "merge", "side"], cwd=box.repo, env=box.env, capture_output=True)
    before = git_state(box.repo / ".git")
    in_turns(box, "echo both > README.md")
    assert "README.md" in refusal(box.run(code=3), "worktree")
    patch = patch_of(box.run("--allow-dirty")).read_text()
    assert "-<<<<<<< HEAD" in patch
    assert git_state(box.repo / ".git") == before


def test_a_repository_with_no_commit_has_content_but_no_revision_to_pin(box):
    fresh = new_repository(box, box.root / "fresh", {"old": "1\n"}, commit=False)
    box.one_call("echo new > new; echo ok", **WRITER)
    done = box.run(cwd=fresh)
    assert (done.call["head"], done.json["files_changed"]) == (None, ["new"])
    assert not (fresh / ".git/index").exists()
    box.one_call(**PINNED)
    assert "no commit yet; make a first commit" in refusal(box.run(cwd=fresh, code=3), "worktree")


def test_a_home_inside_the_worktree_is_neither_dirt_nor_content(box):
    box.home = box.repo / "tools/home"
    box.env["AGISTER_HOME"] = "tools/home"
    in_turns(box, "echo 1 >> README.md", "echo 2 >> README.md")
    write(box.home, {"agents/unused.yaml": {"runtime": "codex"}})
    done = box.run()
    assert (paths_in(patch_of(done)), done.json["warnings"]) == (["README.md"], [])


def test_settings_that_are_a_repository_of_their_own_are_not_content(box):
    new_repository(box, box.repo / ".agister", {"prompts/p.md": "Work.\n"})
    box.one_call(**PINNED)
    assert box.run().call["content"]["after"] == box.git("rev-parse", "HEAD^{tree}")
