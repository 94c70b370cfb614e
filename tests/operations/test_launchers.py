"""Every launcher gives a handle that steers its run, and errors that keep their data."""

import asyncio
import os

import pytest
from msgspec import structs

import agister
from agister.engine.launcher import InProcess
from agister.operations.launcher import Detached
from agister.operations.request import make_request
from agister.record.mailbox import ControlMessage

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _question(box, monkeypatch):
    box.files({".agister/workflows/ask.yaml": 'steps: [{node: ask, approve: "Go on?"}]'})
    for name in os.environ.keys() - box.env.keys():
        monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("launcher", [InProcess, Detached])
def test_a_handle_steers_its_run_and_waits_for_it(box, launcher):
    async def approve():
        request = make_request("ask", {}, dir=box.repo, allow_dirty=True)
        run = await launcher(box.home).start(request)
        while (await run.wait(0.05)).status == "running":
            pass
        run.send(ControlMessage("approve"))
        return await run.wait(30)

    assert asyncio.run(approve()).status == "completed"


def test_an_error_crosses_the_process_boundary_with_its_data(box):
    request = structs.replace(make_request("ask", {}, dir=box.repo), workflow="asc")
    seen = []
    for launcher in (InProcess, Detached):
        with pytest.raises(agister.AgisterError, match="did you mean ask") as raised:
            asyncio.run(launcher(box.home).start(request))
        error = raised.value
        seen.append((error.cause, error.fixes, error.field, error.category, error.exit_code))
    assert seen[0] == seen[1]


def test_on_event_sees_the_log_and_its_failure_cancels_the_run(box):
    types = []

    def on_event(event):
        types.append(event["type"])
        if event["type"] == "APPROVAL_REQUESTED":
            raise LookupError

    options = {"dir": box.repo, "home": box.home, "allow_dirty": True}
    with pytest.raises(LookupError):
        asyncio.run(agister.run_async("ask", on_event=on_event, **options))
    assert types[0] == "RUN_STARTED"
    assert agister.open_record("last", home=box.home).status == "interrupted"
