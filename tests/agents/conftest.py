import os
from pathlib import Path

import pytest

from support.fakes.model_server import ModelServer
from support.real.agents import Claude, Codex


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped:
        report.outcome, report.longrepr = "failed", "a real-agent test may not be skipped"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return (yield from pytest_runtest_makereport())


@pytest.fixture
def programs():
    if "AGISTER_TEST_AGENTS" not in os.environ:
        pytest.fail("run these with `make test-agents`, which installs the CLIs", pytrace=False)
    return Path(os.environ["AGISTER_TEST_AGENTS"])


@pytest.fixture
def server():
    server = ModelServer()
    yield server
    server.close()


@pytest.fixture
def claude(box, server, programs):
    return Claude(box, server, programs)


@pytest.fixture
def codex(box, server, programs):
    return Codex(box, server, programs)


@pytest.fixture(params=["claude", "codex"])
def agent(request):
    return request.getfixturevalue(request.param)
