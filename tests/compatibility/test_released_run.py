"""A run of the first release, with a call to every runtime and a council, is still reused."""

import shutil
import subprocess
from pathlib import Path

import pytest

import agister
from support.control import kill, resume

SAMPLE = Path(__file__).parents[1] / "fixtures/reuse-v1"
CLIS = ("claude", "codex", "opencode", "pi", "gemini", "vibe", "aider")


@pytest.fixture
def released(box):
    """The sample's repository, settings and run. An agent CLI can only give its version."""
    shutil.copytree(SAMPLE / "home", box.home)
    stream = (SAMPLE / "repository.fast-export").read_bytes()
    importing = ["git", "fast-import", "--quiet", "--force"]
    subprocess.run(importing, input=stream, cwd=box.repo, env=box.env, check=True)
    box.git("reset", "-q", "--hard")
    for name in CLIS:
        box.program(name, '[ "$1" = --version ] && echo 1.0.0')
    return box.cli("runs", "show", "last").json


def assert_every_call_is_taken(box, released, **options):
    done = box.cli("run", "--reuse", "last", "--json", **options)
    calls = [call["step"] for call in released["calls"] if call["kind"] == "call"]
    assert len(calls) > 20
    assert [step for step in calls if not done.calls[step]["reused_from"]] == []
    assert done.output == released["result"]["output"]
    assert (box.repo / "log.txt").read_text() == "each/1/work\neach/2/work\n"


def test_reuse_takes_every_agent_call(box, released):
    assert_every_call_is_taken(box, released)


@pytest.fixture
def later_version(box):
    """A copy of Agister with a new field in each kind of settings and in the permission plan."""
    package = shutil.copytree(Path(agister.__file__).parent, box.root / "later/agister")
    for file, line in (
        ("settings/formats/base.py", "class Fields(Struct, frozen=True, kw_only=True):\n"),
        ("record/model.py", "class Permissions(Struct, kw_only=True):\n"),
    ):
        before, found, after = (package / file).read_text().partition(line)
        assert found
        (package / file).write_text(f"{before}{line}    novel: str | None = None\n{after}")
    return {"PYTHONPATH": str(package.parent)}


def test_a_new_optional_field_counts_only_where_it_is_set(box, released, later_version):
    assert_every_call_is_taken(box, released, env=later_version)

    with (box.home / "agents/pi.yaml").open("a") as file:
        file.write("novel: set\n")
    forecast = box.cli("run", "--reuse", "last", "--dry-run", env=later_version)
    assert "agents/pi.yaml changed" in forecast.out + forecast.err


@pytest.mark.slow
def test_a_released_council_is_resumed_on_its_old_procedure(box, released):
    box.cli("run", "--reuse", "last")  # a resume needs the files that the run changed
    kill(box, "STEP_STARTED decide/challenge/1/ben", "run", "--reuse", "last")
    done = resume(box)
    made = {step: call["key"] for step, call in done.calls.items() if not call["reused_from"]}
    assert made == {call["step"]: call["key"] for call in released["calls"][-len(made) :]}
    assert ("decide/challenge/1/ben" in made, "decide/claim/ben" in made) == (True, False)
    assert done.output == released["result"]["output"]
