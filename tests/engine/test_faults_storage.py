"""A disk that really fills, and an index that somebody else has locked."""

import json
import shlex
import shutil
import subprocess

import pytest

from support.box import AGISTER, is_alive
from support.fakes.claude_turns import HANG, WRITES, claude, result, tool
from support.worktrees import patch_of

pytestmark = pytest.mark.slow

UNSHARE = [shutil.which("unshare"), "--map-root-user", "--mount"]
FILL = 'cat /dev/zero > "$AGISTER_HOME/filler" 2> /dev/null'
WORK = ['echo $$ > "$NOTES/pid"', "echo kept > x.txt", FILL]


def on_a_small_disk(box, before=":"):
    """Runs `w` with its home on a tmpfs, and leaves a copy of that home at the usual place."""
    disk = box.root / "disk"
    disk.mkdir()
    mount = shlex.join(
        [shutil.which("mount") or "mount", "-t", "tmpfs", "-o", "size=1m", "x", str(disk)]
    )
    if (
        not UNSHARE[0]
        or subprocess.run([*UNSHARE, "sh", "-c", mount], capture_output=True).returncode
    ):
        pytest.skip("no tmpfs can be mounted here")
    script = f"""
        {mount} && cp -R "$KEPT/." "$AGISTER_HOME" || exit 99
        {before}
        {shlex.join(AGISTER)} run w --json; code=$?
        cp -R "$AGISTER_HOME/." "$KEPT"; exit $code
    """
    env = box.env | {"AGISTER_HOME": str(disk), "KEPT": str(box.home)}
    done = subprocess.run(
        [*UNSHARE, "sh", "-c", script],
        cwd=box.repo,
        env=env,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == 1, done.stderr
    assert json.loads(done.stdout)["error"]["class"] == "storage", done.stderr
    assert "no space left" in done.stderr


@pytest.mark.parametrize(
    "then",
    [[*(tool(str(n), "Bash", command="x" * 250) for n in range(300)), HANG], [result()]],
    ids=["while the agent works", "as it answers"],
)
def test_a_full_disk_fails_the_run_ends_the_agent_and_leaves_the_changes(box, then):
    box.one_call(workspace=WRITES)
    claude(box, [*WORK, *then], [result()])
    on_a_small_disk(box)
    assert not is_alive(int(box.note("pid")))
    assert (box.repo / "x.txt").read_text() == "kept\n"
    shown = box.cli("runs", "show", "last").json
    assert (shown["status"], shown["result"]["error"]["class"]) == ("failed", "storage")
    assert box.run().output == "done"


def test_a_disk_that_a_writing_command_fills_is_a_fault_of_storage_and_not_of_git(box):
    step = {"node": "fill", "run": f"echo kept > x.txt; {FILL}; true", "access": "read-write"}
    box.settings({"workflows/w.yaml": {"steps": [step]}})
    on_a_small_disk(box)
    assert (box.repo / "x.txt").read_text() == "kept\n"


def test_a_disk_that_is_already_full_starts_no_agent(box):
    box.one_call("touch started", workspace=WRITES)
    on_a_small_disk(box, before=FILL)
    assert not (box.repo / "started").exists()


def test_the_users_index_is_never_locked_or_written(box):
    box.one_call(
        "echo new > a; git add a; cp .git/index .git/staged; touch -t 200101010000 *; echo done",
        workspace=WRITES,
    )
    assert "+new" in patch_of(box.run()).read_text()
    assert (box.repo / ".git/index").read_bytes() == (box.repo / ".git/staged").read_bytes()

    box.one_call("echo mine > .git/index.lock; echo newer > a; echo done", workspace=WRITES)
    assert "+newer" in patch_of(box.run()).read_text()
    assert (box.repo / ".git/index.lock").read_text() == "mine\n"
