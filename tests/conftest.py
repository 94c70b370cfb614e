import gc
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import given, settings, strategies

from support.box import Box, base_env, link_tools
from support.runs import finished_run
from support.sweeps import some_of_each_test

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# A shell's background job ignores SIGINT, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _never_the_real_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.delenv("AGISTER_HOME", raising=False)


@pytest.fixture(scope="session")
def tools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    link_tools(folder)
    return folder


@pytest.fixture(scope="session")
def template(tmp_path_factory, tools):
    folder = tmp_path_factory.mktemp("template")
    (folder / "README.md").write_text("A repository.\n")
    commands = "git init -q -b main --template= . && git add -A && git commit -qm First"
    subprocess.run(commands, shell=True, check=True, cwd=folder, env=base_env(folder, tools))
    return folder


@pytest.fixture
def box(tmp_path, tools, template):
    box = Box(tmp_path.resolve(), tools, template)
    yield box
    box.close()


@pytest.fixture(scope="session")
def sample(tmp_path_factory, tools, template):
    return finished_run(tmp_path_factory.mktemp("sample").resolve(), tools, template)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector from searching the tests, which live to the end."""
    gc.disable()
    try:
        return (yield)
    finally:
        # Hypothesis's first run searches for an object of its own, and misses a frozen one.
        given(strategies.none())(lambda _: None)()
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "start_forge" in getattr(item, "fixturenames", ()):
            item.add_marker("forge")


def pytest_addoption(parser):
    parser.addoption("--some-cases", metavar="SEED", help="run a third of each test's cases")


@pytest.hookimpl(specname="pytest_collection_modifyitems", trylast=True)
def pytest_keep_some_cases(config, items):
    if seed := config.getoption("--some-cases"):
        kept = set(some_of_each_test(items, seed))
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = [item for item in items if item in kept]


@pytest.fixture
def start_forge(box):
    """Return a function that starts a mock forge, and makes it the remote of the box."""
    from support.forge.mock import MockForge

    def start(kind="github", remote="origin", **options):
        forge = MockForge(Path(mkdtemp(prefix="forge-", dir=box.root)), kind, **options)
        started.callback(forge.stop)
        return forge.connect(box, remote)

    with ExitStack() as started:
        yield start


@pytest.fixture
def forge(start_forge):
    return start_forge("github")


@pytest.fixture(params=["github", "gitlab"])
def any_forge(request, start_forge):
    return start_forge(request.param)
