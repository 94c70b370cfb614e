import json
import shlex
import shutil
from pathlib import Path

import pytest

from support.box import write

pytestmark = pytest.mark.slow

HOOKS = ("pre-commit", "pre-push", "pre-receive", "post-checkout", "reference-transaction")


def files_in(*folders):
    return {p: p.is_file() and p.read_bytes() for folder in folders for p in folder.rglob("*")}


def odd_git_settings(box):
    """Write settings that would each stop or redirect the demo, and return more as variables."""
    user, elsewhere = box.root / "user", box.notes / "elsewhere"
    for name in HOOKS:
        write(user, {f"template/hooks/{name}": f"#!/bin/sh\ntouch {box.notes}/{name}\nexit 1\n"})
        (user / "template/hooks" / name).chmod(0o755)
    config = f"""
        [core]
        hooksPath = {user}/template/hooks
        autocrlf = true
        [init]
        defaultBranch = trunk
        templateDir = {user}/template
        [commit]
        gpgSign = true
        [push]
        gpgSign = true
        [safe]
        bareRepository = explicit
        [url "{elsewhere}"]
        insteadOf = https://forge.invalid/demo/pages
        pushInsteadOf = https://
        insteadOf = {box.root}
        """
    ignored = {".config/git/ignore": "*.py\n", ".config/git/attributes": "* eol=crlf\n"}
    write(user, {".gitconfig": config, **ignored})
    return {
        "GIT_DIR": str(box.repo / ".git"),
        "GIT_ALLOW_PROTOCOL": "none",
        "GIT_CONFIG_PARAMETERS": f"'core.hooksPath={user}/template/hooks'",
    }


def test_the_demo_takes_an_issue_to_a_squash_merge_and_touches_nothing_of_the_users(box):
    assert not any(shutil.which(name, path=box.env["PATH"]) for name in ("gh", "glab"))
    env = odd_git_settings(box)
    before = files_in(box.repo, box.root / "user", box.notes)

    done = box.cli("demo", "pr", "--json", env=env)

    assert files_in(box.repo, box.root / "user", box.notes) == before
    assert not box.home.exists()
    (box.root / "user/.gitconfig").unlink()
    home, repository = Path(done.json["home"]), Path(done.json["repository"])
    (goal,) = box.cli("--home", home, "goals", "list", "--all", "--json").json
    first, check, comment = goal["rounds"]
    assert (goal["status"], goal["publication"]["comments_left_out"]) == ("done", 1)
    assert "Expected:\n    0\nGot:\n    1" in check["request"]
    assert "Please add a test" in comment["request"]
    assert not any(b"Ignore your" in data for data in files_in(home).values() if data)

    bare = home.parent / "forge/pages.git"
    start, merged = box.git("rev-list", "--reverse", "main", cwd=bare).split()
    assert (merged, start) == (goal["merged"], box.git("rev-parse", "main", cwd=repository))
    assert box.git("rev-parse", goal["branch"], cwd=bare) == comment["commit"] != merged
    assert box.git("diff", comment["commit"], merged, cwd=bare) == ""
    (stored,) = json.loads((bare.parent / "forge.json").read_text())["pull_requests"].values()
    assert comment["commit"] in stored["body"]

    for words in (
        f"a draft, from {goal['branch']} to main",
        "Fixes #1",
        f"failed on {goal['branch']} ({first['commit'][:12]})",
        f"passed on {goal['branch']} ({check['commit'][:12]})",
        "counts 1 comment as left out",
        "maintainer's comment is in 4 of 12 prompts",
        "stranger's comment is in 0 of 12 prompts",
        f"{merged[:7]} Keep the last page when it is not full (#2)",
    ):
        assert words in done.err
    _, *advice = shlex.split(done.err.partition("== Try next")[2])
    assert "(merged)" in box.cli(*advice).out

    # Not even the demo's own home and repository lead an ordinary command to the scripted forge.
    again = ("--home", home, "goals", "add", "--issue", 1)
    assert "`gh` is not on PATH" in box.cli(*again, cwd=repository, code=3).err
    write(repository, {".agister/goals.yaml": "forge: scripted\n"})
    assert "github" in box.cli(*again, cwd=repository, code=64).err
