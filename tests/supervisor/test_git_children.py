"""Git, its filters and its hooks obey timeouts and signals, and end with the run."""

import os
import signal
import subprocess
import sys
import time

import pytest

from support.box import wait_for, write
from support.control import WRITER, command, last_folder, status, workflow
from support.processes import living

pytestmark = pytest.mark.slow

# It ignores polite signals, and leaves a child in another session that holds its pipes.
HANGS = """
    trap '' INT TERM
    python3 -c 'import os, sys; os.setsid(); os.execvp("sh", sys.argv[1:])' \\
        sh -c 'echo $$ > "$NOTES/daemon"; exec sleep 600' &
    echo $$ > "$NOTES/hanging"
    exec sleep 600
"""


def with_filter(box, script):
    box.program("filter", script)
    box.commit({".gitattributes": "*.big filter=slow\n"})
    box.git("config", "filter.slow.clean", "filter")
    workflow(box, command("write", "echo x > f.big", **WRITER))


def hanging(box):
    return [int(box.note(name)) for name in ("hanging", "daemon")]


@pytest.mark.parametrize("when", ["at the start", "after a step"])
@pytest.mark.parametrize("stop", ["timeout", "SIGINT", "SIGTERM", "cancel"])
def test_a_filter_that_hangs_is_ended_and_the_run_is_recorded(box, stop, when):
    with_filter(box, HANGS)
    box.files({"f.big": "x\n"} if when == "at the start" else {})
    started = box.start("run", "w", "--json", *(["--timeout", "5s"] if stop == "timeout" else []))
    pids = hanging(box)
    if stop == "cancel":
        box.cli("runs", "cancel", "last")
    elif stop != "timeout":
        started.process.send_signal(getattr(signal, stop))
    done = started.finish(2)
    assert done.error["class"] == ("timeout" if stop == "timeout" else "cancelled")
    assert (living(pids), status(done.folder)) == ([], "interrupted")
    assert (box.repo / "f.big").read_text() == "x\n"


def test_a_run_whose_last_scan_was_ended_says_so_and_resumes(box):
    with_filter(box, HANGS)
    started = box.start("run", "w", "--json")
    hanging(box)
    started.process.terminate()
    started.finish(2)
    assert "they are in the worktree" in box.cli("runs", "patch", "last").err
    box.program("filter", "cat")
    assert box.cli("runs", "resume", "last", "--json").json["files_changed"] == ["f.big"]


def test_a_filter_ends_when_the_runner_is_killed(box):
    with_filter(box, HANGS)
    started = box.start("run", "w")
    pids = hanging(box)
    started.process.kill()
    wait_for(lambda: not living(pids))
    assert box.cli("runs", "show", last_folder(box).name).json["status"] == "lost"


def test_an_interrupted_run_waits_for_a_slow_filter_and_keeps_its_patch(box):
    with_filter(box, '[ -e "$NOTES/slow" ] || { echo 1 > "$NOTES/slow"; sleep 1; }; cat')
    started = box.start("run", "w", "--json")
    box.note("slow")
    started.process.terminate()
    assert started.finish().json["files_changed"] == ["f.big"]


@pytest.mark.parametrize("streams", ["", "> /dev/null 2>&1"])
def test_a_filters_daemon_holds_up_nothing_and_ends_with_the_run(box, streams):
    detach = "import os, sys; os.setsid(); os.execvp('sh', sys.argv[1:])"
    stay = 'echo $$ >> "$NOTES/daemons"; echo > "$NOTES/up-$0"; exec sleep 600'
    with_filter(
        box,
        f"""
        python3 -c "{detach}" sh -c '{stay}' $$ > /dev/null {streams} &
        until [ -e "$NOTES/up-$$" ]; do sleep 0.01; done
        cat
        """,
    )
    assert box.run().json["files_changed"] == ["f.big"]
    assert living(map(int, box.note("daemons").split())) == []


def committing(box, hook, **options):
    """A program that commits as Agister does, and is told to stop by `$NOTES/stop`."""
    write(box.repo, {".git/hooks/pre-commit": f"#!/bin/sh\n{hook}", "README.md": "New.\n"})
    (box.repo / ".git/hooks/pre-commit").chmod(0o755)
    program = f"""if True:
        import os, sys
        from agister.common.processes.blocking import Stopped, run_child, stopping_when
        with stopping_when(lambda: os.path.exists({str(box.notes / "stop")!r}), grace=0.1):
            try:
                done = run_child(["git", "commit", "-am", "Made"], env=os.environ, **{options!r})
            except Stopped as stopped:
                sys.exit(stopped.kind)
        sys.exit(done.returncode)
    """
    argv = [sys.executable, "-c", program]
    return subprocess.Popen(argv, cwd=box.repo, env=box.env, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("stop", ["timeout", "cancelled", "kill"])
def test_a_hook_that_hangs_is_ended_outside_a_run_and_git_leaves_no_lock(box, stop):
    with committing(box, HANGS, timeout=4 if stop == "timeout" else None) as process:
        pids = hanging(box)
        if stop == "kill":
            process.kill()
            wait_for(lambda: not living(pids))
        else:
            write(box.notes, {"stop": ""} if stop == "cancelled" else {})
            assert (process.communicate()[1], living(pids)) == (f"{stop}\n", [])
    assert not (box.repo / ".git/index.lock").exists()


@pytest.mark.parametrize("stop", ["cancelled", "kill"])
def test_a_hook_may_tidy_up_as_after_ctrl_c(box, stop):
    hook = """trap 'echo 1 > "$NOTES/tidied"; exit 1' INT; echo 1 > "$NOTES/up"; sleep 600 & wait"""
    with committing(box, hook, runs_hooks=True) as process:
        box.note("up")
        process.kill() if stop == "kill" else (box.notes / "stop").touch()
        assert box.note("tidied") == "1"


@pytest.mark.parametrize("stop", ["cancelled", "kill"])
def test_a_critical_command_is_left_to_finish(box, stop):
    hook = 'echo 1 > "$NOTES/up"; sleep 2; echo "Nobody may be reading this."'
    with committing(box, hook, critical=True) as process:
        box.note("up")
        process.kill() if stop == "kill" else (box.notes / "stop").touch()
        wait_for(lambda: box.git("log", "-1", "--format=%s") == "Made", 20)


def test_the_guardian_ends_a_program_whose_marks_it_cannot_see(box):
    """As on macOS, which has no rlimit mark and hides the environment of its own programs.

    The runner dies at the worst moment, before it has learnt the program's id.
    """
    hiding = """
        import os, subprocess, time
        from unittest.mock import patch

        try:
            for name in ("process_table.variable_of", "process_tree.marked_child"):
                patch(f"agister.common.processes.{name}", return_value=None).start()
            patch("agister.common.processes.guardian._SEES_MARKS", False).start()
        except Exception:
            os._exit(9)  # Python would only warn of it

        def start(self, argv, *rest, real=subprocess.Popen.__init__, **options):
            real(self, argv, *rest, **options)
            if "sleep 600" in argv[-1]:
                time.sleep(600)

        subprocess.Popen.__init__ = start
    """
    write(box.root, {"hiding/sitecustomize.py": hiding})
    workflow(box, command("wait", 'sleep 600 & echo $$ $! > "$NOTES/pids"; wait'))
    started = box.start("run", "w", env={"PYTHONPATH": str(box.root / "hiding")})
    pids = [int(pid) for pid in box.note("pids").split()]
    started.process.kill()
    wait_for(lambda: not living(pids), 20)


STARTS_GIT = """
import os, signal
from agister.common.processes.blocking import run_child
signal.signal(signal.SIGTERM, lambda *_: None)
print(flush=True)
print({run_child(["git", "version"], env=os.environ).returncode for _ in range(100)}, flush=True)
os._exit(0)  # Python would drop the handler on its way out
"""


def test_a_signal_to_the_group_does_not_kill_a_git_that_is_being_started(box):
    argv = [sys.executable, "-c", STARTS_GIT]
    with subprocess.Popen(argv, env=box.env, stdout=subprocess.PIPE, process_group=0) as starter:
        starter.stdout.read(1)
        while starter.poll() is None:
            os.killpg(starter.pid, signal.SIGTERM)
            time.sleep(0.0001)
        assert starter.stdout.read() == b"{0}\n"
