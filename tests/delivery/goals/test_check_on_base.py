"""What only a run of a goal's check can show: that it cannot start, or whose code it loads."""

import os
import shutil

import pytest

from support.delivery.goals import ROLES, shell_goals
from support.delivery.worker import kinds, merges, retried, turns, worked

pytestmark = pytest.mark.slow

BREAK = 'echo "V = 2" > src/pkg.py'


@pytest.mark.parametrize(
    ("check", "files"),
    [
        ("if test -e README.md; then pytst; fi", {}),
        ("for each in a b; do pytst $each; done", {}),
        ("timeout 600 pytst -q", {}),
        ("timeout -s KILL 600 pytst", {}),
        ("git ls-files | xargs pytst", {}),
        ("./retry pytst", {"retry": '#!/bin/sh\nexec "$@"\n'}),
        ("sh t.sh", {"t.sh": "set -e\nls\npytst\necho passed\n"}),
        ("make test", {"Makefile": b"test: lint\n\ttrue\nlint:\n\tpytst\n"}),
    ],
)
def test_a_check_that_only_a_run_finds_unable_to_start_pays_no_agent(box, check, files):
    box.files(files | {"README.md": "Read me.\n"})
    for name in ("timeout", "xargs"):
        if name in check:
            (box.bin / name).symlink_to(shutil.which(name) or pytest.skip(f"needs {name}"))
    for name in files:
        (box.repo / name).chmod(0o755)
    box.commit()
    shell_goals(box, check=check)

    error = worked(box, code=1)["error"]

    assert (error["class"], error["status"], turns(box)) == ("command", "todo", [])
    assert "pytst is not installed" in error["message"]


@pytest.mark.parametrize("check", ["python3 -m nose9", "ls && python3 -m nose9"])
def test_a_missing_module_pays_no_agent_unless_the_request_names_it(box, check):
    shell_goals(box, "touch nose9.py", check=check)

    assert "has no module nose9" in worked(box, code=1)["error"]["message"]
    assert turns(box) == []

    box.cli("goals", "add", "Write nose9.py.")
    box.cli("goals", "work", "--auto-accept")
    assert merges(box) == 1


def test_the_trial_follows_setup_and_leaves_nothing_in_the_candidate(box):
    box.commit({".gitignore": ".venv\n"})
    check = "touch report; if true; then .venv/tool work.txt; fi"
    shell_goals(box, check=check)
    assert ".venv/tool does not exist" in worked(box, code=1)["error"]["message"]
    shell_goals(box, check=check, setup="mkdir .venv; echo 'cat $1' >.venv/tool; chmod +x .venv/*")

    goal = retried(box)

    assert (kinds(goal), turns(box)) == (["request"], sorted(ROLES))
    assert box.git("diff", "--name-only", "main", goal["branch"]) == "work.txt"


@pytest.mark.parametrize(
    "check", ["if true; then ./new; fi", "make test", "test -e new || sleep 600"]
)
def test_a_goal_may_write_its_own_check_or_mend_one_that_hangs(box, check):
    writes = "echo : > new; chmod +x new; echo test: > Makefile"
    shell_goals(box, writes, check=check, verify={"timeout": "2s"} if "sleep" in check else None)

    assert kinds(worked(box)) == ["request"]


def test_a_check_that_is_seen_to_start_runs_only_on_the_candidate(box):
    shell_goals(box, check=f"ls work.txt >> {box.notes}/runs 2>&1")

    worked(box)

    assert box.note("runs") == "work.txt"


def finding_sources_by(box, root):
    """Commit a check whose helper computes the folder that it imports the project from."""
    helper = (
        "import subprocess, sys\nfrom pathlib import Path\n"
        "def git(line): return subprocess.check_output(['git', *line.split()], text=True).strip()\n"
        f"sys.path.insert(0, f'{{{root}}}/src')\n"
    )
    check = "import helper, pkg; assert pkg.V == 1\n"
    box.commit({"src/pkg.py": "V = 1\n", "tests/helper.py": helper, "tests/check.py": check})
    shell_goals(box, BREAK, check="python3 tests/check.py")


@pytest.mark.parametrize(
    "root",
    [
        'Path(git("rev-parse --git-common-dir")).resolve().parent',
        'git("rev-parse --absolute-git-dir").partition("/.git")[0]',
        'git("worktree list --porcelain").split()[1]',
    ],
)
def test_code_that_asks_git_for_the_main_checkout_finds_the_checks_own(box, root):
    finding_sources_by(box, root)

    goal = worked(box, "--auto-accept", code=1)

    assert (goal["error"]["class"], merges(box)) == ("repeated", 0)
    assert "AssertionError" in box.note("implement-2")


@pytest.mark.parametrize("start", ["Path.cwd()", "Path.home()"])
def test_a_module_that_python_imports_from_the_users_checkout_stops_the_goal(box, start):
    folder = box.home / "worktrees/check" if "cwd" in start else box.env["HOME"]
    finding_sources_by(box, f'{start} / "{os.path.relpath(box.repo, folder)}"')

    error = worked(box, "--auto-accept", code=1)["error"]

    assert (error["class"], merges(box)) == ("setup", 0)
    assert f"Python imported {box.repo}/src/pkg.py" in error["message"]
    assert box.git("status", "--porcelain", "--ignored") == ""
