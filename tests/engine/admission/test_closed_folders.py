"""A folder that the user may not enter stops only a run that needs it."""

import os
import shutil
import subprocess

import pytest

from support.box import AGISTER
from support.control import WRITER, ask, command, workflow

pytestmark = pytest.mark.slow


@pytest.fixture
def close(box):
    closed = []

    def close(folder):
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0)
        closed.append(folder)

    box.agent("a", "echo done")
    workflow(box, command("write", "echo x > new", **WRITER), ask("look"))
    yield close
    for folder in closed:
        folder.chmod(0o700)


def run(box, *args, env=None, **streams):
    """Even root is bound by modes here."""
    bound = []
    if os.geteuid() == 0:
        if not (setpriv := shutil.which("setpriv")):
            pytest.skip("root needs setpriv to be bound by modes")
        bound = [setpriv, "--bounding-set=-dac_override,-dac_read_search"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    env = box.env | (env or {})
    return subprocess.run([*bound, *AGISTER, "run", "w", *args], cwd=box.repo, env=env, **streams)


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_log_in_a_closed_folder(box, close, stream):
    (box.root / "logs").mkdir()
    with (box.root / "logs/run.log").open("w+") as log:
        close(box.root / "logs")
        assert run(box, **{stream: log}).returncode == 0
        assert log.tell() > 0


@pytest.mark.parametrize("folder", ["../.git", "../.git/agister", "data", ".agister/cache"])
def test_a_closed_folder_in_or_around_the_worktree(box, close, folder):
    close(box.repo / folder)
    done = run(box)
    assert (done.returncode, done.stdout) == (0, b"done\n"), done.stderr


def test_closed_folders_in_the_environment(box, close):
    close(closed := box.root / "closed")
    env = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "TMPDIR"), f"{closed}/below")
    done = run(box, env=env | {"PATH": f"{closed}/bin:{box.env['PATH']}"})
    assert (done.returncode, done.stdout) == (0, b"done\n"), done.stderr


def test_a_closed_folder_that_is_needed_is_named(box, close):
    close(closed := box.root / "closed")
    done = run(box, "--dir", closed / "repo")
    assert done.returncode == 1
    assert f"permission denied: {closed}" in done.stderr.decode()
