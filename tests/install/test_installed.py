"""Agister installed as a user would. `make test-install` fetches the packages that it needs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def call(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.timeout(600)  # a whole install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout(box, source):
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, box.repo)
    shutil.copytree(ROOT / "src", box.repo / "src")
    box.commit()
    wanted = f"git+{box.repo.as_uri()}"
    if source == "wheel":
        call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", cwd=box.repo)
        (wanted,) = (box.repo / "dist").glob("*.whl")
    venv = box.root / "my venv"
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = (sys.executable, "-m", "pip", "--python", venv / "bin/python")
    offline = ("--no-index", "--find-links", ROOT / ".cache/wheels")
    call(*pip, "install", "--no-compile", *offline, wanted)
    shutil.rmtree(box.repo)

    said = call(venv / "bin/agister", "demo", cwd=box.notes, env=box.env)

    assert "+    return (len(items) + size - 1) // size" in said
    assert "approve" in said
