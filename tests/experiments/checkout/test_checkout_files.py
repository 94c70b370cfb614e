"""A checkout has exactly the task's files, and one commit whose id only they decide."""

import os
import re
import shutil
import subprocess

import pytest

from agister.common.errors import AgisterError
from agister.experiments.checkout.commits import freeze_commit
from agister.experiments.checkout.repository import make_checkout
from agister.experiments.checkout.selections import freeze_selection
from agister.experiments.model import FrozenFile, FrozenGrader, FrozenTask
from agister.worktree.git import find_repository
from support.box import write

GIT_LFS = shutil.which("git-lfs")


def task_of(tree):
    return FrozenTask(name="t", tree=tree, grader=FrozenGrader(command="false", timeout=9.0))


def on_disk(root):
    def described(path):
        if path.is_symlink():
            return f"-> {os.readlink(path)}"  # noqa: PTH115 (exact)
        return (b"+x " if path.stat().st_mode & 0o100 else b"") + path.read_bytes()

    paths = (p for p in root.rglob("*") if ".git" not in p.parts)
    return {str(p.relative_to(root)): described(p) for p in paths if p.is_symlink() or p.is_file()}


def checked_out(box, bundle, rev="HEAD"):
    tree = freeze_commit(bundle, find_repository(box.repo), rev)
    return make_checkout(bundle, task_of(tree), box.root / "new"), on_disk(box.root / "new")


def test_an_untidy_commit_gives_the_files_of_a_clone_whatever_the_users_git_does(
    box, bundle, monkeypatch
):
    box.git("config", "filter.rot.clean", "sh rot.sh")
    box.git("config", "filter.rot.smudge", "sh rot.sh")
    attributes = "*.bat eol=crlf\n*.rot filter=rot\nout export-ignore\nsub export-subst\nid ident\n"
    box.files({"rot.sh": "tr a-z n-za-m\n", ".gitattributes": attributes, "a.rot": "plain\n"})
    box.files({"w.bat": b"a\r\n", "out": "kept\n", "sub": "$Format:%H$\n", "id": "$Id$\n"})
    box.files({'-a "b"\n[c]*/é': b"\0\xff\r\n", "empty": b"", "git~1": "", "t.log": "tracked\n"})
    (box.repo / "rot.sh").chmod(0o755)
    (box.repo / "link").symlink_to("../nowhere//x/")
    box.git("config", "core.protectNTFS", "false")
    box.commit()
    base = box.commit({".gitignore": "*.log\n"})
    (box.repo / "id").unlink()
    box.git("checkout", "id")
    expected = on_disk(box.repo)
    box.commit({"answer": "42\n", ".gitattributes": "* eol=crlf\n", "rot.sh": "cat\n"})
    box.git("sparse-checkout", "set", "nothing")
    before = on_disk(box.repo), (box.repo / ".git/index").read_bytes()

    commit, files = checked_out(box, bundle, base)

    assert files == expected
    assert (on_disk(box.repo), (box.repo / ".git/index").read_bytes()) == before

    write(box.root, {"hooks/reference-transaction": "#!/bin/sh\nexit 1\n", "all": "* eol=crlf\n"})
    (box.root / "hooks/reference-transaction").chmod(0o755)
    write(box.root, {"ignore": "*\n"})
    hostile = f"""
        [core]
        autocrlf = true
        symlinks = false
        hooksPath = {box.root}/hooks
        attributesFile = {box.root}/all
        excludesFile = {box.root}/ignore
        [commit]
        gpgSign = true
        [i18n]
        commitEncoding = latin1
        [filter "rot"]
        clean = false
        required = true
    """
    write(box.root, {"config": hostile})
    changes = {"GIT_CONFIG_GLOBAL": str(box.root / "config"), "GIT_DEFAULT_HASH": "sha256"}
    for name, value in (changes | {"GIT_DIR": str(box.repo / ".git")}).items():
        monkeypatch.setenv(name, value)
    assert checked_out(box, bundle, base) == (commit, expected)

    new, box.env = box.root / "new", box.env | changes
    (new / "w.bat").touch()
    assert box.git("status", "--porcelain", "--ignored", cwd=new) == ""
    assert box.git("log", "--all", "--reflog", "--format=%H", cwd=new) == commit
    assert box.git("fsck", "--unreachable", "--connectivity-only", cwd=new) == ""
    assert not any(bytes(box.repo) in p.read_bytes() for p in new.rglob("*") if p.is_file())
    box.git("commit", "--allow-empty", "-m", "An agent's", cwd=new)


@pytest.mark.slow
def test_submodules_become_files_also_after_their_removal_and_a_missing_one_is_refused(box, bundle):
    library = box.root / "library"
    box.git("clone", "-q", box.repo, library)
    box.git("-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/lib")
    base = box.commit()
    box.git("rm", "-q", "vendor/lib")
    box.commit()
    files = checked_out(box, bundle, base)[1]
    assert files.keys() == {".gitmodules", "README.md", "vendor/lib/README.md"}

    shutil.rmtree(box.repo / ".git/modules")
    with pytest.raises(AgisterError, match="submodule vendor/lib") as refusal:
        checked_out(box, bundle, base)
    update, leave_out = re.findall("`git (.*?)`", str(refusal.value))
    box.git("checkout", "-q", base)
    box.git("-c", "protocol.file.allow=always", *update.split())
    assert checked_out(box, bundle, base)[1] == files
    box.git(*leave_out.split())
    assert checked_out(box, bundle, base)[1].keys() == {".gitmodules", "README.md"}


@pytest.mark.slow
@pytest.mark.skipif(not GIT_LFS, reason="needs git-lfs")
def test_a_large_file_has_its_bytes_and_one_that_was_never_fetched_is_refused(box, bundle):
    (box.bin / "git-lfs").symlink_to(GIT_LFS)
    box.git("lfs", "install", "--local")
    box.git("lfs", "track", "*.bin")
    box.commit({"a.bin": b"large\0"})
    assert checked_out(box, bundle)[1]["a.bin"] == b"large\0"

    box.git("clone", "-q", "--bare", box.repo, origin := box.root / "origin.git")
    box.git("remote", "add", "origin", f"file://{origin}")
    shutil.rmtree(origin / "lfs", ignore_errors=True)
    (box.repo / ".git/lfs").rename(origin / "lfs")
    with pytest.raises(AgisterError, match=r"LFS does not have a\.bin") as refusal:
        checked_out(box, bundle)
    box.git(*re.findall("`git (.*?)`", str(refusal.value))[0].split())
    assert checked_out(box, bundle)[1]["a.bin"] == b"large\0"


def test_a_failing_filter_and_a_name_that_is_not_text_are_refused(box, bundle):
    box.commit({".gitattributes": "a filter=broken\n", "a": "x"})
    box.git("config", "filter.broken.smudge", "false")
    with pytest.raises(AgisterError, match=r"cannot check out .*broken"):
        checked_out(box, bundle)
    box.commit({os.fsdecode(b"caf\xe9"): "x"})
    with pytest.raises(AgisterError, match="is not UTF-8; rename"):
        checked_out(box, bundle)


def test_a_selection_has_todays_files_and_ignored_ones_only_if_it_names_them(box, bundle):
    box.commit({"src/a.py": "old", "src/gone": "", ".gitignore": "*.pyc\ndata\n", "[id].js": ""})
    box.files({"src/a.py": "new", "src/gone": None, "src/.b": "", "src/a.pyc": "", "data/x": "1"})
    box.files({"src/inner/c": "", "i.js": "", "docs/deep/x.md": ""})
    subprocess.run(["git", "init", "-q", "src/inner"], cwd=box.repo, check=True)
    (box.repo / "src/up").symlink_to(box.notes)
    write(box.notes, {"outside.md": ""})

    tree = freeze_selection(bundle, box.repo, ["./src/", "data", "[id].js", "**/*.md"])
    make_checkout(bundle, task_of(tree), box.root / "new")

    blank = ["src/.b", "src/inner/c", "[id].js", "docs/deep/x.md"]
    assert on_disk(box.root / "new") == dict.fromkeys(blank, b"") | {
        "src/a.py": b"new",
        "src/up": f"-> {box.notes}",
        "data/x": b"1",
        "README.md": (box.repo / "README.md").read_bytes(),
    }
    for pattern in ("nothing*", "../notes", "/etc", ".git/config", "src/up/outside.md", ""):
        with pytest.raises(AgisterError, match=re.escape(repr(pattern))):
            freeze_selection(bundle, box.repo, [pattern])


def test_a_damaged_bundle_writes_nothing_outside_and_leaves_no_checkout(box, bundle):
    file = FrozenFile(digest=bundle.add_blob(b"x"))
    link = FrozenFile(digest=bundle.add_blob(bytes(box.notes)), kind="link")
    damaged = FrozenFile(digest=bundle.add_blob(b"y"))
    bundle.blob(damaged.digest).write_text("z")
    trees = [{"../notes/x": file}, {".git/config": file}, {"a": link, "a/x": file}, {"a": damaged}]
    for files in trees:
        with pytest.raises(AgisterError):
            make_checkout(bundle, task_of(bundle.add_tree(files)), box.root / "new")
        assert not (box.root / "new").exists()
    assert not any(box.notes.iterdir())
    assert make_checkout(bundle, task_of(bundle.add_tree({})), box.root / "new")
