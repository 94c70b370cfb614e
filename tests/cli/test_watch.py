import os
import signal

from support.runs import copy_run, cut_short, live_run, release


def watching(box, run_id):
    watch = box.start("runs", "watch", run_id)
    assert run_id.encode() in watch.process.stdout.readline()
    return watch


def test_a_line_for_each_path_touched_and_each_call_denied(box, sample):
    copy_run(box, sample, sample.name)
    lines = box.cli("runs", "watch", "last").out.splitlines()
    assert lines.count("[n] touched new.txt") == 1
    assert lines.count('[n] denied write {"path": "../outside"}') == 1
    assert lines[-1].startswith(f"run {sample.name} completed")


def test_stopping_a_watch_exits_130_and_the_run_goes_on(box):
    started, run_id = live_run(box)
    staying = watching(box, run_id)
    for number in (signal.SIGINT, signal.SIGTERM):
        watch = watching(box, run_id)
        watch.process.send_signal(number)
        assert "stopped watching" in watch.finish(130).err
    release(box)
    assert started.finish(0).output == "released"
    assert "[n] completed" in staying.finish(0).out


def test_a_watch_ends_as_lost_when_the_runner_dies(box):
    started, run_id = live_run(box)
    watch = watching(box, run_id)
    os.kill(started.process.pid, signal.SIGKILL)
    assert "the runner died" in watch.finish(4).out


def test_a_crashed_run_is_played_up_to_its_torn_line(box, sample):
    cut_short(copy_run(box, sample, sample.name))
    assert "touched new.txt" in box.cli("runs", "watch", "last", code=4).out
