"""What `init --repo` proposes as a goal's `setup`, and where it writes that."""

import pytest
import yaml

from agister.engine.project_setup import propose_setup
from support.box import write
from support.delivery.goals import set_up_goals
from support.delivery.worker import add

pytestmark = pytest.mark.slow

GOALS = ".agister/goals.yaml"
NPM = {"package.json": {"scripts": {"test": "node --test"}}, "package-lock.json": "{}"}
NEEDS = {"package.json": {"dependencies": {"ms": "2"}}}
PIP = "python3 -m venv .venv && .venv/bin/python -m pip install"
AND_PIP = "&& .venv/bin/python -m pip install"
SUBMODULES = "git submodule update --init --recursive"
BUILT = "[build-system]\n[project]\nname = 'a'\n"


@pytest.mark.parametrize(
    ("files", "check", "setup"),
    [
        ({}, "true", None),
        ({"test_a.py": ""}, "python3 -m pytest", None),
        ({"uv.lock": ""}, None, "uv sync --frozen"),
        (
            {
                "uv.lock": "",
                "pyproject.toml": "[tool.uv.workspace]\n[dependency-groups]\nqa=['pytest']",
            },
            "uv run pytest",
            "uv sync --frozen --all-packages --group qa",
        ),
        ({"pyproject.toml": BUILT, "uv.lock": "", ".gitignore": "*.lock"}, "uv run x", "uv sync"),
        ({"uv.lock": "", "pyproject.toml": "[broken"}, "make", "uv sync --frozen"),
        ({"requirements.txt": "six\n"}, "pytest", f"{PIP} -r requirements.txt {AND_PIP} pytest"),
        (
            {"requirements.txt": "", "requirements.lock": "", "requirements/dev.txt": "pytest==9"},
            ".venv/bin/pytest",
            f"{PIP} -r requirements.lock {AND_PIP} -r requirements/dev.txt",
        ),
        (
            {"setup.py": "setup(extras_require={'docs': [], 'tests': ['nose']})"},
            "python3 -m unittest",
            f"{PIP} -e '.[tests]'",
        ),
        ({"pyproject.toml": "[project]\ndependencies = ['a>1']"}, None, f"{PIP} 'a>1'"),
        ({"pyproject.toml": "[tool.ruff]\n"}, "make test", None),
        (
            {"pyproject.toml": BUILT, "Makefile": "test:\n\tpytest\n"},
            "make test",
            f"{PIP} -e . {AND_PIP} pytest",
        ),
        (
            {},
            "venv/bin/python -m pytest",
            "python3 -m venv venv && echo '*' > venv/.gitignore"
            " && venv/bin/python -m pip install pytest",
        ),
        (
            {".gitignore": "*\n!*/\n!*.py\n!.gitignore\n", "venv/pyvenv.cfg": ""},
            "venv/bin/python -m pytest",
            "python3 -m venv venv && echo '*' > venv/.gitignore"
            " && venv/bin/python -m pip install pytest",
        ),
        (
            {".gitignore": "*\n!*/\n!*.py\n!.gitignore\n"},
            "venv/bin/python -m pytest",
            "python3 -m venv venv && echo '*' > venv/.gitignore"
            " && venv/bin/python -m pip install pytest",
        ),
        (NPM, None, "npm ci"),
        (NEEDS, None, "npm install --no-package-lock"),
        ({"package.json": {"scripts": {"test": "node --test"}}}, None, None),
        ({**NPM, "pnpm-lock.yaml": ""}, None, "pnpm install --frozen-lockfile"),
        ({**NPM, "yarn.lock": "", "package.json": {"packageManager": "npm@10"}}, None, "npm ci"),
        ({"yarn.lock": "# yarn lockfile v1\n"}, None, "yarn install --frozen-lockfile"),
        ({"yarn.lock": "# Generated\n\n__metadata:\n"}, None, "yarn install --immutable"),
        ({"Cargo.toml": ""}, None, None),
        ({"go.mod": "", "vendor/modules.txt": ""}, None, None),
        (
            {**NPM, "uv.lock": "", "Cargo.lock": "", "go.mod": "", ".gitmodules": "\tpath = a\n"},
            None,
            f"{SUBMODULES} && uv sync --frozen && npm ci"
            " && cargo fetch --locked && go mod download",
        ),
        (
            {"a b/uv.lock": "", "apps/web/package-lock.json": "", "examples/a/uv.lock": ""},
            None,
            "(cd './a b' && uv sync --frozen) && (cd ./apps/web && npm ci)",
        ),
        (
            {"uv.lock": "", "ui/package-lock.json": "", "site/package-lock.json": ""},
            "uv run pytest && npm test --prefix ui",
            "uv sync --frozen && (cd ./ui && npm ci)",
        ),
    ],
)
def test_the_proposal_fits_the_files_and_the_check(box, files, check, setup):
    box.files({".gitignore": ".venv/\n", **files})
    assert propose_setup(box.repo, check) == setup


def test_an_environment_that_the_user_named_for_uv_is_left_alone(box):
    box.files({"uv.lock": "", "test_a.py": ""})
    out = box.cli("init", "--repo", "-y", env={"UV_PROJECT_ENVIRONMENT": "/usr/local"}).out
    assert "UV_PROJECT_ENVIRONMENT=.venv uv run pytest" in out
    assert "UV_PROJECT_ENVIRONMENT=.venv uv sync" in out


def test_a_repository_that_has_only_its_check_gains_the_setup_once(box):
    box.files({**NPM, ".agister/verifies/repo.yaml": "command: npm test\n"})
    box.cli("init", "--repo", code=64)
    assert not (box.repo / GOALS).exists()
    box.cli("init", "--repo", stdin="yes\n")
    assert yaml.safe_load((box.repo / GOALS).read_text()) == {"setup": "npm ci"}
    assert "nothing to write" in box.cli("init", "--repo").out
    box.cli("init", "--yes")
    assert box.cli("check", "--json").json["problems"] == []


@pytest.mark.parametrize(
    "kept", [b"", b"# Mine\ncopy: [.env]", b"\xef\xbb\xbfcopy:\r\n  - .env\r\n", b"---\ncopy: []\n"]
)
def test_the_line_is_added_to_a_goals_file_that_lacks_it(box, kept):
    box.files({**NPM, GOALS: kept})
    box.cli("init", "--repo", "--yes")
    now = (box.repo / GOALS).read_bytes()
    assert now.startswith(kept)
    assert yaml.safe_load(now) == {**(yaml.safe_load(kept) or {}), "setup": "npm ci"}


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        (GOALS, b"setup: make deps\n"),
        (GOALS, b"setup: null\n"),
        (GOALS, b'{"copy": []}\n'),
        (GOALS, b"copy: [\n"),
        (GOALS, "copy: []\n".encode("utf-16")),
        (".agister/goals.toml", b"[roles.plan]\n"),
    ],
)
def test_a_goals_file_that_cannot_take_the_line_is_kept_and_the_line_is_shown(box, name, kept):
    box.files({**NPM, name: kept})
    assert "fits this repository is: npm ci" in box.cli("init", "--repo", "--yes").out
    assert [path.read_bytes() for path in (box.repo / ".agister").glob("goals.*")] == [kept]


def test_a_goal_gets_its_submodules_from_the_proposed_setup(box):
    library = box.root / "library"
    box.git("init", "-q", library)
    write(library, {"check.sh": "test -e work.txt\n"})
    box.git("add", "-A", cwd=library)
    box.git("commit", "-qm", "First", cwd=library)
    box.git("config", "--global", "protocol.file.allow", "always")
    box.git("submodule", "add", "-q", library, "library")
    box.cli("init", "--repo", "--yes", "--command", "sh library/check.sh")
    box.commit()
    set_up_goals(box)
    add(box)
    box.cli("goals", "work", "--auto-accept")
    assert (box.repo / "work.txt").exists()
