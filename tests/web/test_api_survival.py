"""The API when requests race, the server is killed, or a runner is stopped."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from agister.record.store import Store
from support.box import wait_for
from support.web.api_runs import at_gate, ending_runs, fault, install
from support.web.server import serving

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _workflows(box):
    install(box)
    with ending_runs(box):
        yield


def keyed(server, key, **body):
    return server.api.post("/runs", json=body, headers={"Idempotency-Key": key})


def runner_among(processes, box):
    """Only a process that was given this box's home."""
    for process in processes:
        try:
            if process.cmdline()[-3::2] == ["agister.operations.child_main", str(box.home)]:
                return process
        except psutil.Error:
            continue
    return None


def test_one_key_gives_one_run_and_a_refusal_does_not_use_it_up(box):
    with serving(box) as server, ThreadPoolExecutor(6) as pool:
        assert fault(keyed(server, "k", workflow="read")) == (422, "params.brief")
        answers = list(pool.map(lambda _: keyed(server, "k", workflow="w"), range(6)))
        assert {answer.status_code for answer in answers} == {201}
        assert len({answer.json()["run_id"] for answer in answers}) == 1
        assert fault(keyed(server, "k", workflow="leak")) == (409, "Idempotency-Key")
        assert fault(keyed(server, "k" * 256, workflow="w")) == (422, "Idempotency-Key")
    assert len(Store(box.home).ids()) == 2


def test_a_server_killed_while_a_run_starts_loses_neither_the_run_nor_its_key(box):
    # The runner's first look at git waits, which is before the run has a folder.
    real = (box.env["PATH"].split(":")[-1], "git")
    stall = 'echo yes > "$NOTES/stalled"; while [ ! -e "$NOTES/go" ]; do sleep 0.02; done'
    is_runner = '[ "$PPID" != "$(cat "$NOTES/server")" ] && [ ! -e "$NOTES/stalled" ]'
    with serving(box) as first, serving(box) as second, ThreadPoolExecutor(2) as pool:
        (box.notes / "server").write_text(str(first.started.process.pid))
        box.program("git", f'if {is_runner}; then {stall}; fi; exec {"/".join(real)} "$@"')
        try:
            pool.submit(keyed, first, "k", workflow="gated")
            box.note("stalled")
            first.started.process.kill()
            first.started.process.wait()
            retry = pool.submit(keyed, second, "k", workflow="gated")
            files = psutil.Process(second.started.process.pid).open_files
            wait_for(lambda: retry.done() or any("/starting/" in file.path for file in files()))
        finally:
            (box.notes / "go").touch()
        run_id = retry.result().json()["run_id"]
        second.wait_for_status(run_id, "paused")
        second.api.post(f"/runs/{run_id}/approvals/loop/1/gate", json={"decision": "approve"})
        second.wait_for_status(run_id, "completed")
    assert Store(box.home).ids() == [run_id]


def test_an_order_to_a_stopped_runner_is_answered_and_obeyed_later(box):
    with serving(box) as server:
        run_id = at_gate(server)
        runner = runner_among(psutil.process_iter(), box)
        runner.suspend()
        try:
            answer = server.api.post(f"/runs/{run_id}/cancel")
        finally:
            runner.resume()
        assert fault(answer) == (409, "run_id")
        assert "has not answered" in answer.text
        server.wait_for_status(run_id, "interrupted")
