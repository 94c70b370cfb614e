"""A program under bubblewrap ends as it would bare, and the sandbox's failures are its own."""

import asyncio
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from agister.common.files import MIB
from agister.supervisor.confinement import SandboxError
from agister.supervisor.executor import LocalExecutor, find_executor
from agister.supervisor.sandbox.probe import why_unavailable
from agister.supervisor.sandbox.tool import fix_for
from support.box import wait_for, write
from support.confined import PYTHON, run
from support.confined_endings import check_a_signal_and_a_missing_program, check_a_stop
from support.processes import working_in

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap")]

RUNNER = """
import sys
from pathlib import Path
from support.confined import Place
script = "trap '' INT TERM HUP; (env -i setsid sleep 600 &); sleep 600"
Place(Path(sys.argv[1])).run(script)
"""
PLUGINS = """
from agister.supervisor.executor import LocalExecutor

class Silent(LocalExecutor):
    async def run(self, program, *rest):
        return await super().run(program._replace(confinement=None), *rest)

class Declaring(LocalExecutor):
    holds_confinements = True

    async def run(self, *arguments):
        return await super().run(*arguments)
"""
FORKS_SHARING_MEMORY = """
import os, time
held = b"x" * 30_000_000
for _ in range(3):
    if not os.fork():
        break
time.sleep(0.3)
"""


def probe(executor):
    needs = {"network": True, "memory": True, "pids": True}
    return asyncio.run(why_unavailable(executor, "probe", asyncio.Event(), **needs))


def test_a_stop_reaches_the_program_first_and_leaves_nothing(place):
    check_a_stop(place)


def test_codes_signals_and_start_failures_are_the_programs_own(place):
    check_a_signal_and_a_missing_program(place)
    assert place.run("exit 143").exit.code == 143
    assert place.run("yes | head -1").out == "y\n"  # SIGPIPE is not left ignored
    assert place.run("cat; ls /proc/$$/fd", b"in\n").out.split() == ["in", "0", "1", "2"]
    with pytest.raises(PermissionError):
        place.run([".git/config"])
    with pytest.raises(ValueError, match="null byte"):
        place.run(["echo", "\0"])


def test_a_deaf_program_is_killed_and_what_one_leaves_is_warned_first(place):
    deaf = place.program("trap '' INT TERM; echo up; sleep 600")
    assert run(deaf, lambda _, stop: stop.set()).exit[:3] == (-signal.SIGKILL, True, [])
    leaves = "mkfifo up; (trap 'touch warned; exit' TERM; sleep 600 & echo > up; wait) & cat up"
    assert place.run(leaves).exit[:3] == (0, False, [])
    assert (place.work / "warned").exists()
    assert working_in(place.work) == []


def test_nothing_survives_the_runners_kill(place):
    (root := place.root / "second").mkdir()
    work, tests = root / place.work.relative_to(place.root), Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", RUNNER, root], cwd=tests) as runner:
        try:
            wait_for(lambda: working_in(work).count("sleep") == 2)
        finally:
            runner.kill()
    wait_for(lambda: not working_in(work), 3)


def test_the_death_of_the_sandbox_is_not_the_programs(place):
    def kill_the_tool(out, stop):
        (tool,) = (each for each in psutil.Process().children() if each.name() == "bwrap")
        tool.kill()

    with pytest.raises(SandboxError, match="ended before its program did"):
        run(place.program("echo up; sleep 600"), kill_the_tool)
    assert working_in(place.work) == []


def test_without_a_working_tool_nothing_runs_and_the_probe_says_why(place, monkeypatch):
    assert probe(LocalExecutor()) is None
    tool = place.root / "bwrap"
    monkeypatch.setenv("AGISTER_SANDBOX_TOOL", str(tool))
    assert "install bubblewrap" in probe(LocalExecutor())[1]
    tool.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    tool.chmod(0o755)
    printed = []
    with pytest.raises(SandboxError, match="uid map") as raised:
        run(place.program("touch ran"), lambda out, _: printed.append(out))
    assert not printed
    assert not (place.work / "ran").exists()
    write(place.root, {"kernel/apparmor_restrict_unprivileged_userns": "1\n"})
    assert f"profile bwrap {tool} " in fix_for(tool, raised.value.cause, place.root)


def test_only_an_executor_that_declares_it_is_given_a_confined_program(place, monkeypatch):
    points = "[agister.executors]\nsilent = jailers:Silent\ndeclaring = jailers:Declaring\n"
    about = {"METADATA": "Name: jailers\nVersion: 1\n", "entry_points.txt": points}
    write(place.root / "site/jailers-1.dist-info", about)
    write(place.root / "site", {"jailers.py": PLUGINS})
    monkeypatch.syspath_prepend(place.root / "site")

    monkeypatch.setenv("AGISTER_EXECUTOR", "silent")
    assert "'silent' does not declare" in probe(find_executor())[0]
    monkeypatch.setenv("AGISTER_EXECUTOR", "declaring")
    assert probe(find_executor()) is None


@pytest.mark.parametrize(
    ("argv", "exceeded"),
    [
        ([*PYTHON, "-c", "import time; held = b'x' * 90_000_000; time.sleep(600)"], "memory"),
        ("head -c 90000000 /dev/zero > /tmp/big; sleep 600", "memory"),
        ("for n in $(seq 40); do sleep 600 & done; wait", "pids"),
        ([*PYTHON, "-c", FORKS_SHARING_MEMORY], None),
    ],
    ids=["heap", "tmp", "processes", "within"],
)
def test_a_limit_ends_the_program_by_name(place, argv, exceeded):
    ended = place.run(argv, memory=70 * MIB, pids=8).exit
    assert (ended.exceeded, ended.code == 0, ended.stopped) == (exceeded, not exceeded, False)
    assert working_in(place.work) == []
