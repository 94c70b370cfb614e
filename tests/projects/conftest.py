import os
from pathlib import Path

import pytest

from support.fakes.model_server import ModelServer
from support.real.agents import Claude, Codex
from support.real.projects import NpmProject, PipProject, UvProject, link_programs


@pytest.fixture
def cache():
    if "AGISTER_TEST_CACHE" not in os.environ:
        pytest.fail("run these with `make test-projects`, which fetches the projects", False)
    return Path(os.environ["AGISTER_TEST_CACHE"], "projects")


@pytest.fixture(params=[UvProject, PipProject, NpmProject], ids=["uv", "pip", "npm"])
def project(request, box, cache):
    link_programs(box, cache)
    return request.param(box, cache)


@pytest.fixture(params=[Claude, Codex], ids=["claude", "codex"])
def agent(request, box, project):
    """Put one agent CLI on PATH, logged in, without making Agister's home."""
    server = ModelServer()
    yield request.param(box, server, Path(os.environ["AGISTER_TEST_AGENTS"]), init=False)
    server.close()


@pytest.fixture
def add_rival(box, agent):
    """Return a function that adds the other CLI as an agent, with a server of its own."""
    server = ModelServer()

    def add():
        kind = Codex if isinstance(agent, Claude) else Claude
        rival = kind(box, server, Path(os.environ["AGISTER_TEST_AGENTS"]), init=False)
        rival.change_agent()
        return rival

    yield add
    server.close()
