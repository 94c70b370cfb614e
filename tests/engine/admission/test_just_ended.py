"""A run that shows as ended is in nobody's way, though its runner has yet to exit."""

import signal

import psutil

from support.box import wait_for
from support.faults.kill_at_event import killed_at
from support.faults.signal_at_file_operation import tripwire
from support.worktrees import WRITER


def wait_until_stopped(started):
    process = psutil.Process(started.process.pid)
    wait_for(lambda: process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE))
    assert process.status() == psutil.STATUS_STOPPED, started.finish().err
    return process


def test_it_can_be_deleted(box):
    box.one_call()
    ended = box.start("run", "w", "--json", env=killed_at(box, "RUN_FINISHED", signal.SIGSTOP))
    runner = wait_until_stopped(ended)
    (log,) = box.home.glob("runs/*/events.jsonl")

    deleting = box.start("runs", "delete", "last", "--yes")
    process = psutil.Process(deleting.process.pid)
    wait_for(
        lambda: (
            deleting.process.poll() is not None
            or str(log) in [file.path for file in process.open_files()]
        )
    )
    runner.resume()

    deleting.finish(0)
    ended.finish(0)
    assert not log.parent.exists()


def test_the_next_writer_gets_the_worktree(box):
    box.one_call(**WRITER)
    ended = box.start("run", "w", "--json", env=killed_at(box, "RUN_FINISHED", signal.SIGSTOP))
    runner = wait_until_stopped(ended)

    at_second_try = tripwire(box, box.repo / ".git/agister/hold", 2, signal.SIGSTOP)
    following = box.start("run", "w", "--json", env=at_second_try)
    waiting = wait_until_stopped(following)
    runner.resume()
    ended.finish(0)
    waiting.resume()

    following.finish(0)
