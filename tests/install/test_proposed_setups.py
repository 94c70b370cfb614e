"""The setup that `init --repo` proposes, run by the real package managers on real registries."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.box import write
from support.delivery.goals import set_up_goals, work
from support.delivery.worker import add, stored

pytestmark = pytest.mark.timeout(600)

CACHE = Path(__file__).parents[2] / ".cache/package-managers"
FROM_PYPI = ("uv==0.13.15", "poetry==2.5.3")
FROM_NPM = {"pnpm": "pnpm@10.34.10", "yarn": "yarn@1.22.22", "berry": "@yarnpkg/cli-dist@4.19.0"}
REACHES_REGISTRIES = re.compile(r"(?i)(?:PIP|UV|NPM_CONFIG|SSL)_.*|.*_(?:PROXY|CA_BUNDLE|CA_CERTS)")

METADATA = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
FLIT = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
POETRY = '[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n'
EXTRA = 'description = "An app"\n[project.optional-dependencies]\ntest = ["pytest"]\n'
GROUP = 'description = "An app"\n[dependency-groups]\ntest = ["pytest"]\n'
PYTHON = {
    "src/app/__init__.py": "VALUE = 'right'\n",
    "tests/test_app.py": "import app\ndef test_it():\n    assert app.VALUE.startswith('r')\n",
}
FLAT = {
    "app.py": "import six\nVALUE = 'right'\n",
    "test_app.py": PYTHON["tests/test_app.py"],
}
NODE = {
    "package.json": {"name": "app", "scripts": {"test": "node t.js"}, "dependencies": {"ms": "2"}},
    "app.js": "require('ms'); module.exports = 'right'\n",
    "t.js": "require('assert').match(require('./app.js'), /^r/)\n",
}
RUST = {
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "#[test]\nfn it() { assert!(\"right\".starts_with('r')) }\n",
}
GO = {
    "go.mod": "module app\n\ngo 1.21\n",
    "app_test.go": 'package app\nimport "testing"\n'
    "func TestIt(t *testing.T) { if \"right\"[0] != 'r' { t.Fail() } }\n",
}
VENV = "python3 -m venv .venv && .venv/bin/pip -q install"

# The files, the programs, and how the user installed the project in their own checkout.
PROJECTS = {
    "uv": ({**PYTHON, "pyproject.toml": METADATA + EXTRA + FLIT}, "uv", "uv sync --extra test"),
    "poetry": (
        {**PYTHON, "pyproject.toml": METADATA + EXTRA + POETRY},
        "poetry",
        "python3 -m venv .venv && poetry install --all-extras",
    ),
    "pyproject": ({**PYTHON, "pyproject.toml": METADATA + GROUP + FLIT}, "", f"{VENV} pytest -e ."),
    "requirements": ({**FLAT, "requirements.txt": "six\n"}, "", f"{VENV} pytest six"),
    "npm": (NODE, "node npm", "npm install"),
    "pnpm": (NODE, "node pnpm", "pnpm install"),
    "yarn": (NODE, "node yarn", "yarn install"),
    "berry": (NODE, "node berry", "touch yarn.lock && yarn install"),
    "cargo": (RUST, "cargo rustc rustdoc cc ld", "cargo generate-lockfile"),
    "go": (GO, "go", "true"),
}


@pytest.fixture(scope="module")
def managers():
    """The pinned package managers by name, installed once."""
    pins = " ".join((sys.version, *FROM_PYPI, *FROM_NPM.values()))
    if not (CACHE / "pins").exists() or (CACHE / "pins").read_text() != pins:
        shutil.rmtree(CACHE, ignore_errors=True)
        subprocess.run([sys.executable, "-m", "venv", CACHE], check=True)
        subprocess.run([CACHE / "bin/pip", "install", "-q", *FROM_PYPI], check=True)
        for name, pin in FROM_NPM.items():
            subprocess.run(["npm", "install", "--prefix", CACHE / name, pin], check=True)
        (CACHE / "pins").write_text(pins)
    found = {name: CACHE / "bin" / name for name in ("uv", "poetry")}
    for name in FROM_NPM:
        found[name] = CACHE / name / "node_modules/.bin" / name.replace("berry", "yarn")
    return found


def link(box, names, managers):
    (box.bin / "python3").symlink_to(Path(sys.executable).resolve())
    for name in names.split():
        path = Path(managers.get(name) or shutil.which(name) or pytest.skip(f"needs {name}"))
        if name in ("cargo", "rustc", "rustdoc") and path.resolve().name == "rustup":
            toolchains = {"RUSTUP_HOME": os.environ.get("RUSTUP_HOME", path.parents[2] / ".rustup")}
            box.env |= {key: str(value) for key, value in toolchains.items()}
        (box.bin / path.name).symlink_to(path)


def shell(box, line, cwd, **env):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(["sh", "-c", line], cwd=cwd, env=box.env | env, **options)


def succeeds(done):
    assert done.returncode == 0, done.stdout


def listing(folder):
    files = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path: path.lstat().st_mtime_ns for path in files if not path.is_dir()}


@pytest.fixture
def project(request, box, managers):
    """Installed and activated as its author has it, then set up by `init --repo`."""
    files, programs, install = PROJECTS[request.param]
    box.env |= {k: v for k, v in os.environ.items() if REACHES_REGISTRIES.fullmatch(k)}
    link(box, programs, managers)
    box.files({**files, ".gitignore": ".venv\nnode_modules\n.pnp.*\n.yarn\ntarget\n__pycache__\n"})
    succeeds(shell(box, install, box.repo))
    if (own := box.repo / ".venv").exists():
        box.env |= {"VIRTUAL_ENV": str(own), "PATH": f"{own / 'bin'}:{box.env['PATH']}"}
    assert "warning" not in box.cli("init", "--repo", "--yes").err
    box.commit()
    return next((name, text) for name, text in files.items() if "right" in text)


@pytest.mark.parametrize("project", PROJECTS, indirect=True)
def test_the_setup_makes_the_check_test_a_new_checkout_and_changes_nothing_else(box, project):
    setup = yaml.safe_load((box.repo / ".agister/goals.yaml").read_text())["setup"]
    check = yaml.safe_load((box.repo / ".agister/verifies/repo.yaml").read_text())["command"]
    new, before = box.root / "new checkout", listing(box.repo)
    box.git("clone", "-q", "--no-hardlinks", box.repo, new)
    for _ in range(2):  # a retry runs it again
        succeeds(shell(box, setup, new))
    assert listing(box.repo) == before

    activated = f"if test -e .venv; then . .venv/bin/activate; fi; {check}"
    succeeds(shell(box, activated, new))
    assert box.git("status", "--porcelain", cwd=new) == ""
    name, text = project
    write(new, {name: text.replace("right", "not right")})
    assert shell(box, activated, new).returncode != 0


@pytest.mark.parametrize("project", ["uv", "poetry", "pnpm", "berry"], indirect=True)
def test_a_goal_is_merged_only_if_its_own_code_passes(box, project):
    name, text = project
    scenes = [
        *[work({name: text.replace("right", "not right")}, when="Break it")] * 3,
        work({name: text.replace("right", "really right")}),
    ]
    set_up_goals(box, {"implement": scenes})
    broken, sound = add(box, "Break it"), add(box, "Improve it")
    done = box.cli("goals", "work", "--auto-accept", code=1)
    assert stored(box, sound)["status"] == "done", done.err
    assert not stored(box, broken)["rounds"][0]["verdicts"][0]["passed"]
    assert box.git("diff", "--name-only", "HEAD~") == name
    assert "really right" in (box.repo / name).read_text()
