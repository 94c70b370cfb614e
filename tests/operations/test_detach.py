import os
import shlex
import signal
import subprocess
from contextlib import suppress

from support.box import AGISTER, events_in, wait_for
from support.control import WRITER, ask, await_event, status, workflow
from support.fakes.claude_turns import gate


def test_a_detached_run_holds_no_pipe_and_outlives_its_caller(box):
    box.agent("a", f"{gate('go')}; cat")
    given = {
        "params": {"brief": {}},
        "values": {"brief": {"source": "file", "path": "${param.brief}"}},
    }
    workflow(box, ask("n", ask="${value.brief}", **WRITER), input=given)
    reading, writing = os.pipe()
    arguments = ["run", "w", "--detach", "--max-cost", "1", "--param", "brief=/dev/stdin"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    caller = subprocess.Popen(
        [*AGISTER, *arguments],
        cwd=box.repo,
        env=box.env,
        pass_fds=[writing],
        start_new_session=True,
        text=True,
        **pipes,
    )
    try:
        os.close(writing)
        out, err = caller.communicate("A piped brief.", timeout=60)
        with os.fdopen(reading) as extra:
            assert extra.read() == ""
        with suppress(ProcessLookupError):
            os.killpg(caller.pid, signal.SIGKILL)
        folder = box.home / "runs" / out.strip()
        assert (caller.returncode, status(folder)) == (0, "running")
        assert "cannot hold" in err
        assert f"agister runs watch {folder.name}" in err

        refused = box.run("--detach", "--text", "brief=x", code=3)
        assert refused.error["class"] == "in_use"
        assert "no workflow" in box.run("--detach", workflow="nope", code=64).err

        queued = box.start("run", "w", "--detach", "--wait", "--text", "brief=x")
        assert b"waiting" in queued.process.stderr.readline()
        second = await_event(box, "RUN_WAITING")
        os.killpg(queued.process.pid, signal.SIGINT)
        queued.finish(2)
        assert status(second) == "interrupted"
    finally:
        (box.notes / "go").touch()
    wait_for(lambda: status(folder) == "completed")
    assert "A piped brief." in events_in(folder)[-1]["output"]


def test_a_queued_run_ends_with_its_caller(box):
    box.agent("a", gate("go"))
    workflow(box, ask("n", **WRITER))
    first = box.home / "runs" / box.cli("run", "w", "--detach").out.strip()
    try:
        queued = box.start("run", "w", "--detach", "--wait")
        while b"waiting" not in next(queued.process.stderr):
            pass
        second = await_event(box, "RUN_WAITING")
        queued.process.terminate()
        queued.finish(-signal.SIGTERM)
        wait_for(lambda: status(second) == "interrupted")
    finally:
        (box.notes / "go").touch()
    wait_for(lambda: status(first) == "completed")


def test_it_starts_with_a_closed_stderr(box):
    box.one_call()
    line = f"{shlex.join(AGISTER)} run w --detach 2>&-"
    subprocess.run(["sh", "-c", line], cwd=box.repo, env=box.env, capture_output=True, check=True)
    assert "completed" in box.cli("runs", "watch", "last").out
