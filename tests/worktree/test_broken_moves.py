"""A move of the worktree's files that is killed or fails halfway leaves no mixture behind."""

import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.box import AGISTER
from support.faults.kill_at_rename import broken_at_rename
from support.replay.reuse import again, ask, refused, workflow, writer
from support.shapes import SHAPES, exact_files

pytestmark = pytest.mark.slow

SWAPS = "echo $h >> conf; rm -r private shared; echo $h > private; mkdir -p shared/a; : >shared/a/b"
RENAMES = 6  # that it takes to go back over SWAPS


def ready_to_rewind(box):
    SHAPES["modes"](box)
    start = exact_files(box.repo)
    workflow(box, writer("w", SWAPS))
    first = box.run()
    workflow(box, writer("w", "true"))
    box.settings({"workflows/look.yaml": {"steps": [ask("r")]}})
    return first.id, start, exact_files(box.repo)


def test_a_rewind_that_is_killed_or_fails_at_any_rename_is_undone(box):
    first, start, left = ready_to_rewind(box)
    for number in range(1, RENAMES + 1):
        env = broken_at_rename(box, number, "fail")
        assert "no space left" in refused(again(box, "--rewind", run=first, env=env, code=3))
        assert exact_files(box.repo) == left

        again(box, "--rewind", run=first, env=broken_at_rename(box, number), code=-signal.SIGKILL)
        assert exact_files(box.repo) != left
        warnings = box.run(workflow="look").json["warnings"]
        assert exact_files(box.repo) == left
        assert number == 1 or "died while it replaced files" in warnings[0]
    again(box, "--rewind", run=first, env=broken_at_rename(box, RENAMES + 1))
    assert exact_files(box.repo) == start


def test_the_undoing_may_be_killed_too_and_spares_a_later_edit(box):
    first, _, left = ready_to_rewind(box)
    again(box, "--rewind", run=first, env=broken_at_rename(box, RENAMES), code=-signal.SIGKILL)
    box.files({"conf": "Mine.\n"})
    box.run(workflow="look", env=broken_at_rename(box, 2), code=-signal.SIGKILL)
    said = box.run(workflow="look").json["warnings"][-1]
    older = Path(re.fullmatch(r".*conf was edited since and stays, .* is in (.*)", said)[1])
    assert older.read_bytes() == left["conf"][1]
    shutil.rmtree(older.parent)
    assert exact_files(box.repo) == left | {"conf": ("0o100600", b"Mine.\n")}


def test_a_revert_that_was_killed_halfway_is_finished_by_a_resume(box):
    SHAPES["modes"](box)
    start = exact_files(box.repo)
    workflow(box, writer("w", f"{SWAPS}; exit 1", on_failure="revert"))
    box.run(env=broken_at_rename(box, 4), code=-signal.SIGKILL)
    box.cli("runs", "resume", "last")
    assert exact_files(box.repo) == start


def test_a_revert_on_a_full_disk_changes_nothing(box):
    box.commit({"a-small": "Small.\n", "large": "Large.\n" * 40_000})
    fill = "echo step >> a-small; echo step > large; cat /dev/zero > .git/filler"
    workflow(box, writer("w", f"{fill}; exit 1", on_failure="revert"))
    disk, unshare = box.root / "disk", shutil.which("unshare") or "false"
    disk.mkdir()
    mount = f"{shutil.which('mount')} -t tmpfs -o size=1m x {shlex.quote(str(disk))}"
    private = [unshare, "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*private, mount], capture_output=True).returncode:
        pytest.skip("no tmpfs can be mounted here")
    script = f"""
        {mount} && cp -R . "$DISK" && cd "$DISK" && {shlex.join(AGISTER)} run w -q
        echo $?; ls -A; cat a-small large
    """
    env = box.env | {"DISK": str(disk)}
    done = subprocess.run([*private, script], cwd=box.repo, env=env, capture_output=True, text=True)
    assert "no space left" in done.stderr
    names = [".git", "README.md", "a-small", "large"]
    assert done.stdout.split() == ["1", *names, "Small.", "step", "step"]
