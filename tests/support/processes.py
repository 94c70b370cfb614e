"""Find the processes that a run starts, and leave none of them behind."""

import subprocess
from contextlib import contextmanager, suppress

import psutil

from support.box import is_alive


def living(pids):
    return [pid for pid in pids if is_alive(pid)]


def working_in(folder):
    """The names of the processes whose directory it is."""
    processes = psutil.process_iter(["name", "cwd"])
    return [p.info["name"] for p in processes if p.info["cwd"] == str(folder)]


@contextmanager
def beside_a_bystander(box):
    """Gives a list for processes to kill at the end. One in the same folder must outlive them."""
    bystander = subprocess.Popen(["sleep", "600"], cwd=box.repo, env=box.env)
    doomed = []
    try:
        yield doomed
    finally:
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        spared = bystander.poll() is None
        bystander.kill()
        bystander.wait()
    assert spared
