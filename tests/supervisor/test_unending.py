"""A lost writer's process that no signal ends: the first process of a PID namespace."""

import json
import shlex
import shutil
import subprocess

import psutil
import pytest

from agister.common.processes.process_tree import mark_name
from support.box import AGISTER, is_alive, wait_for
from support.worktrees import Held, readers_and_writers

pytestmark = pytest.mark.slow

UNSHARE = [shutil.which("unshare"), "--map-root-user", "--pid", "--fork", "--mount-proc"]


def test_a_process_that_cannot_be_ended_keeps_the_worktree_in_use(box):
    if not UNSHARE[0] or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("no PID namespace can be made here")
    readers_and_writers(box)
    lost = Held(box, "w", "lost")
    children = psutil.Process(lost.started.process.pid).children()
    lost.started.process.kill()
    lost.started.finish()
    # From outside the namespace, the lost run's guardian could end it.
    wait_for(lambda: not any(is_alive(child.pid) for child in children))
    mark = mark_name(lost.id)
    script = f"env -u {mark} {shlex.join(AGISTER)} run w --json; exit $?"

    done = subprocess.run(
        [*UNSHARE, "sh", "-c", script], cwd=box.repo, env=box.env | {mark: "1"}, capture_output=True
    )

    assert done.returncode == 3, done.stderr.decode()
    error = json.loads(done.stdout)["error"]
    assert error["class"] == "in_use"
    assert f"run {lost.id} left processes that cannot be ended (1); end them" in error["message"]
    assert box.run().events("WORKTREE_RUN_REAPED")
