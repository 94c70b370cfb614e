"""Find the processes that a run starts, and leave none of them behind."""

import subprocess
from contextlib import contextmanager, suppress

import psutil

from support.box import is_alive


def living(pids):
    return [pid for pid in pids if is_alive(pid)]


def working_in(folder):
    """Return the names of the processes whose working directory is `folder`."""
    processes = psutil.process_iter(["name", "cwd"])
    return [p.info["name"] for p in processes if p.info["cwd"] == str(folder)]


@contextmanager
def beside_a_bystander(box):
    """Keep an unrelated process running in the repository, and assert that it survives the block.

    Yields a list. Processes that are added to it are killed at the end.
    """
    bystander = subprocess.Popen(["sleep", "600"], cwd=box.repo, env=box.env)
    to_kill = []
    try:
        yield to_kill
    finally:
        for process in to_kill:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        survived = bystander.poll() is None
        bystander.kill()
        bystander.wait()
    assert survived
