"""`agister guard install`."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from agister.cli.parser import build_parser

ROOT = Path(__file__).parents[3]
# Each notes its name, whether it finds a file beside it, its arguments and its stdin.
SHELL = """#!/bin/bash -eu
{ basename "$0"; cat "$(dirname "$0")/helper"; echo "$@"; cat; } >"$NOTES/seen"
exit 7
"""
PYTHON = """#!/usr/bin/env python3
import os, sys
folder, name = os.path.split(sys.argv[0])
lines = [name, open(folder + "/helper").read().strip(), " ".join(sys.argv[1:]), sys.stdin.read()]
open(os.environ["NOTES"] + "/seen", "w").write("\\n".join(lines))
open(folder + "/log", "w").close()
sys.exit(7)
"""
POLYGLOT = PYTHON.replace(
    "#!/usr/bin/env python3", "#!/bin/sh\n'''exec' python3 \"$0\" \"$@\"\n'''"
)


@pytest.fixture(autouse=True)
def mktemp(box):
    (box.bin / "mktemp").symlink_to(shutil.which("mktemp"))


def hook(path, text, mode=0o750):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def state(folder):
    return {
        path: (path.lstat().st_mode, path.readlink() if path.is_symlink() else path.read_bytes())
        for path in folder.rglob("*")
        if not path.is_dir()
    }


def install(box, *flags, **options):
    report = box.cli("guard", "install", "--json", *flags, **options).json
    return [(each["action"], Path(each["path"]).name) for each in report["hooks"]]


def attempt(box, *command, stdin="", cwd=None):
    options = {"cwd": cwd or box.repo, "env": box.env, "capture_output": True, "text": True}
    return subprocess.run(command, input=stdin, **options)


@pytest.mark.parametrize("kind", ["shell", pytest.param("python", marks=pytest.mark.slow), "link"])
def test_a_hook_keeps_its_name_neighbours_arguments_stdin_and_exit_code(box, kind):
    box.git("config", "core.hooksPath", "git hooks")
    folder = box.repo / "git hooks"
    hook(folder / "helper", "beside\n")
    hook(
        folder / ("all" if kind == "link" else "pre-push"), POLYGLOT if kind == "python" else SHELL
    )
    if kind == "link":
        (folder / "pre-push").symlink_to("all")
    hook(folder / "pre-commit", "#!/bin/sh\nexit 1\n", 0o644)  # switched off
    before = state(folder)
    action = "added" if kind == "shell" else "wrapped"
    assert install(box) == [("wrapped", "pre-commit"), (action, "pre-push")]
    assert sys.executable not in (folder / "pre-push").read_text()

    done = attempt(box, folder / "pre-commit")
    assert (done.returncode, "not on PATH" in done.stderr) == (0, True)
    box.program("agister", '{ echo "$@"; cat; } >"$NOTES/guard"; echo said; ! [ -e "$NOTES/no" ]')
    for refs in ("", "refs/heads/$a`b` 1 \\ 2\nAGISTER_REFS\n"):
        done = attempt(box, folder / "pre-push", "origin", "a b", stdin=refs)
        assert (done.returncode, done.stderr) == (7, "")
        assert (box.notes / "seen").read_text() == f"pre-push\nbeside\norigin a b\n{refs}"
        assert (box.notes / "guard").read_text() == f"guard commits --pre-push origin\n{refs}"
    (box.notes / "no").touch()
    done = attempt(box, folder / "pre-push", "origin", "url")
    assert (done.returncode, done.stderr) == (1, "said\n")
    if kind == "python":
        (folder / "log").unlink()  # what a hook writes beside itself is kept
    assert not list(box.repo.glob("git hooks.*"))
    install(box, "--uninstall")
    assert state(folder) == before


@pytest.mark.slow
def test_only_a_new_error_stops_a_commit_also_in_a_linked_worktree(box):
    box.git("worktree", "add", "-q", "-b", "other", linked := box.root / "linked")
    assert install(box, cwd=linked) == [("created", "pre-commit"), ("created", "pre-push")]
    box.cli("guard", "manifest", "--apply", cwd=linked)
    hook(linked / "agister/__init__.py", "raise SystemExit(9)\n")  # it must not be imported
    box.git("add", "-A", cwd=linked)
    box.git("commit", "-qnm", "Add the manifest", cwd=linked)
    (linked / "llms.txt").unlink()
    refused = attempt(box, "git", "commit", "-am", "Delete", cwd=linked)
    assert (refused.returncode, "[output-missing]" in refused.stderr) == (1, True)
    box.git("commit", "-qanm", "Delete", cwd=linked)
    box.git("commit", "-q", "--allow-empty", "-m", "Other work", cwd=linked)

    box.git("switch", "-qc", "claude/fix")
    refused = attempt(box, "git", "commit", "--allow-empty", "-m", "Fix")
    assert (refused.returncode, "named as an agent" in refused.stderr) == (1, True)
    box.git("commit", "-qn", "--allow-empty", "-m", "Fix")
    box.env |= {"GIT_AUTHOR_NAME": "Claude Code", "GIT_COMMITTER_NAME": "Claude Code"}
    box.git("commit", "-q", "--allow-empty", "--amend", "--reset-author", "--no-edit")


@pytest.mark.slow
def test_large_files_are_pushed_though_lfs_came_after_the_guards(box):
    if not (lfs := shutil.which("git-lfs")):
        pytest.skip("needs git-lfs")
    (box.bin / "git-lfs").symlink_to(lfs)
    install(box)
    box.git("lfs", "install", "--local", "--skip-repo")
    box.files({".gitattributes": "*.bin filter=lfs -text\n", "a.bin": b"large"})
    box.git("add", "-A")
    box.git("commit", "-qnm", "Add")
    box.git("init", "-q", "--bare", remote := box.root / "remote.git")
    box.git("remote", "add", "origin", remote.as_uri())
    box.git("push", "-q", "origin", "HEAD")
    assert b"large" in [data for _, data in state(remote / "lfs/objects").values()]


def test_husky_gets_the_guards_in_the_scripts_that_it_does_not_rewrite(box):
    box.git("config", "core.hooksPath", ".husky/_")
    box.files({".husky/pre-commit": "npm test", ".husky/_/pre-commit": "", ".husky/_/h": ""})
    before = state(box.repo / ".husky")
    assert install(box) == [("added", "pre-commit"), ("created", "pre-push")]
    installed = state(box.repo / ".husky")
    assert install(box) == [("unchanged", "pre-commit"), ("unchanged", "pre-push")]
    assert state(box.repo / ".husky") == installed
    assert (box.repo / ".husky/pre-commit").read_text().endswith("<<<\nnpm test")
    install(box, "--uninstall")
    assert state(box.repo / ".husky") == before


@pytest.mark.slow
def test_pre_commit_keeps_its_own_script_and_is_left_alone_once_it_runs_the_guards(box):
    folder = box.repo / ".git/hooks"
    hook(folder / "pre-commit", "#!/usr/bin/env bash\n# File generated by pre-commit: x\n")
    before = state(folder)
    assert install(box)[0] == ("created", "pre-commit.legacy")
    install(box, "--uninstall")
    assert state(folder) == before
    shipped = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    box.files({".pre-commit-config.yaml": yaml.dump([{"id": each["id"]} for each in shipped])})
    assert install(box)[0] == ("unchanged", "pre-commit")
    for each in shipped:
        assert build_parser(lazy=True).parse_args(shlex.split(each["entry"])[1:]).handler


@pytest.mark.slow
def test_a_global_folder_is_never_written_and_the_advised_call_works(box):
    install(box)
    box.git("config", "--global", "core.hooksPath", "~/hooks")
    message = box.cli("guard", "install", "--json", code=3).error["message"]
    assert "global config" in message
    assert install(box, "--uninstall") == [("removed", "pre-commit"), ("removed", "pre-push")]
    assert not (box.root / "user/hooks").exists()
    box.cli(*shlex.split(re.search("`agister (.*?)`", message)[1]))


def test_a_refusal_changes_no_hook_and_the_first_format_is_taken_out(box):
    folder = box.repo / ".git/hooks"
    shutil.copytree(ROOT / "tests/fixtures/hooks-v1", folder, dirs_exist_ok=True)
    wrapper = (folder / "pre-push").read_text()
    (folder / "pre-push").write_text(wrapper + "echo mine\n")
    before = state(folder)
    assert "lines of your own" in box.cli("guard", "install", "--uninstall", code=3).err
    assert state(folder) == before
    (folder / "pre-push").write_text(wrapper)
    assert install(box, "--uninstall") == [("removed", "pre-commit"), ("restored", "pre-push")]
    assert (folder / "pre-commit").read_text() == "#!/bin/sh\nmake lint\n"
    assert (folder / "pre-push").read_text() == "#!/usr/bin/env python3\n"
    assert not os.path.lexists(folder / "before-agister-pre-push")


def test_a_teammate_whose_agister_has_no_guards_can_still_commit(box):
    box.git("config", "core.hooksPath", "hooks")
    install(box)
    box.program("agister", "echo 'no such command' >&2; exit 64")
    done = attempt(box, "sh", "-e", "hooks/pre-commit")
    assert (done.returncode, "upgrade it" in done.stderr) == (0, True)
    box.program("agister", '[ "$2" = --help ] || { echo "bad settings" >&2; exit 64; }')
    done = attempt(box, "sh", "-e", "hooks/pre-commit")
    assert (done.returncode, done.stderr) == (1, "bad settings\n")
