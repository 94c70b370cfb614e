"""Goals and the gate in repositories that are sparse, filtered or stored in other formats."""

import os
import shutil
import subprocess

import pytest

from support.delivery import gate
from support.delivery.goals import shell_goals
from support.delivery.worker import kinds, worked

pytestmark = pytest.mark.slow


def link(box, *names):
    for name in names:
        if (found := shutil.which(name)) is None:
            pytest.skip(f"{name} is not installed")
        (box.bin / name).symlink_to(found)


def start_again(box, *options):
    shutil.rmtree(box.repo / ".git")
    box.git("init", "-q", "-b", "main", *options)
    box.commit()


def reftable(box):
    if newer := os.environ.get("AGISTER_TEST_NEW_GIT"):
        (box.bin / "git").symlink_to(newer)
    trial = ["git", "init", "--ref-format=reftable", box.root / "trial"]
    if subprocess.run(trial, env=box.env, capture_output=True).returncode and not newer:
        pytest.skip("this git has no reftable")
    start_again(box, "--ref-format=reftable")


def sha256(box):
    start_again(box, "--object-format=sha256")


def sparse(box):
    box.commit({"in/i": "i", "data/other": "o"})
    box.git("sparse-checkout", "set", "--sparse-index", "in")


def shallow(box):
    box.commit({"second": "2"})
    box.repo.rename(box.root / "origin")
    box.git("clone", "-q", "--depth=1", (box.root / "origin").as_uri(), box.repo, cwd=box.root)


def lfs(box):
    link(box, "git-lfs")
    box.git("lfs", "install", "--local")
    box.commit({".gitattributes": "data/* filter=lfs -text\n", "data/old": "plain\n"})
    return "version https://git-lfs"


def git_crypt(box):
    link(box, "git-crypt")
    box.git("crypt", "init")
    box.commit({".gitattributes": "data/* filter=git-crypt\n", "data/old": "plain\n"})
    return "\0GITCRYPT"


shapes = pytest.mark.parametrize("shape", [reftable, sha256, sparse, shallow, lfs, git_crypt])
WRITE = "mkdir -p data; echo made > data/new"
CHECK = "grep -x made data/new && { test ! -e data/old || grep -x plain data/old; }"


def assert_committed(box, stored_as):
    asked = ["git", "cat-file", "blob", "main:data/new"]
    blob = subprocess.run(asked, cwd=box.repo, env=box.env, capture_output=True, check=True).stdout
    assert blob.startswith((stored_as or "made").encode())
    assert box.git("cat-file", "--filters", "main:data/new") == "made"
    assert box.git("status", "--porcelain", "-uno") == ""


@shapes
def test_a_goal_is_verified_rebased_and_merged(box, shape):
    stored_as = shape(box)
    shell_goals(box, WRITE, check=CHECK, setup="git status")
    worked(box)
    box.commit({"moved": "on"})

    goal = box.cli("goals", "accept", "last", "--json").json

    assert (kinds(goal), goal["worktree"], goal["kept"]) == (["request", "rebase"], None, None)
    assert_committed(box, stored_as)


@shapes
def test_the_gate_commits(box, shape):
    stored_as = shape(box)
    gate.set_up(box, implement=[gate.work(WRITE, ["data/new"])], judge=[gate.ruled()])

    assert [commit["files"] for commit in gate.gate(box)["commits"]] == [["data/new"]]
    assert_committed(box, stored_as)
