"""The advice for a missing extra, followed in an install that lacks it."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.advice import command_in
from support.fakes.otlp_receiver import Receiver

ROOT = Path(__file__).parents[2]
NEEDS_DOCX = "from agister.deliverables.formats import require_format; require_format('docx')"
NEEDS_HTML = "from agister.research.extract import extract; extract(b'<p>a</p>', 'text/html')"
NEEDS_A2A = "from agister.research.a2a_sdk import load_with_sdk as load; " + (
    "load('agister.web.a2a.endpoint'); load('agister.research.remote_agent')"
)


@pytest.mark.timeout(900)  # an install for each extra
def test_an_extra_is_installed_as_advised(box):
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, box.repo)
    shutil.copytree(ROOT / "src", box.repo / "src")
    box.one_call()
    box.run()
    receiver, python = Receiver(), box.root / "my venv/bin/python"
    wheels = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": (ROOT / ".cache/wheels").as_uri()}

    def call(*argv):
        env = box.env | wheels | receiver.env
        return subprocess.run(argv, cwd=box.repo, env=env, capture_output=True, text=True)

    call(sys.executable, "-m", "venv", python.parents[1]).check_returncode()
    call(python, "-m", "pip", "install", "--no-compile", ".").check_returncode()
    try:
        tracing = ("-m", "agister", "runs", "trace", "last")
        for needing in (tracing, ("-c", NEEDS_DOCX), ("-c", NEEDS_HTML), ("-c", NEEDS_A2A)):
            advised = command_in(call(python, *needing).stderr, "pip install")
            call("sh", "-c", advised).check_returncode()
            call(python, *needing).check_returncode()
    finally:
        receiver.close()
