"""Guess the command that tests a repository."""

import os
import shutil
from pathlib import Path

from agister.engine.check_start.model import CommandContext
from agister.engine.check_start.probe import probe_outside_a_run
from agister.engine.project_setup.python import uv_prefix
from agister.engine.project_setup.tools import node_manager
from agister.guards.route.checks import has_test_script, make_targets
from agister.worktree.git import git

_PLAIN_PYTEST = "python3 -m pytest"


def detect_test_command(root: Path) -> str | None:
    """Try `make test` first, as it often wraps the others, and `make check`, often a lint, last."""
    return (
        _make(root, "test", "tests")
        or _npm(root)
        or ("cargo test" if (root / "Cargo.toml").is_file() else None)
        or ("go test ./..." if (root / "go.mod").is_file() else None)
        or _pytest(root)
        or _make(root, "check")
    )


def lacks_pytest(detected: str) -> bool:
    return detected == _PLAIN_PYTEST and not _python_has_pytest()


def _read(root: Path, *names: str) -> str:
    files = (root / name for name in names if (root / name).is_file())
    return "\n".join(file.read_text(encoding="utf-8-sig", errors="replace") for file in files)


def _has_files(root: Path, *patterns: str) -> bool:
    globs = (f":(glob)**/{pattern}" for pattern in patterns)
    return bool(git(root, "ls-files", "-co", "--exclude-standard", "--", *globs))


def has_python(root: Path) -> bool:
    return _has_files(root, "*.py")


def _make(root: Path, *names: str) -> str | None:
    targets = make_targets(_read(root, "GNUmakefile", "makefile", "Makefile"))
    return next((f"make {name}" for name in names if name in targets), None)


def _npm(root: Path) -> str | None:
    return f"{node_manager(root)} test" if has_test_script(_read(root, "package.json")) else None


def _pytest(root: Path) -> str | None:
    configured = "pytest" in _read(root, "pyproject.toml", "setup.cfg", "tox.ini")
    test_files = ("pytest.ini", "conftest.py", "test_*.py", "*_test.py")
    if not configured and not _has_files(root, *test_files):
        return None
    for marker, runner in (
        ("uv.lock", f"{uv_prefix()}uv run"),
        ("poetry.lock", "poetry run"),
        (".venv/bin/pytest", ".venv/bin/python -m"),
        ("venv/bin/pytest", "venv/bin/python -m"),
    ):
        if (root / marker).exists():
            return f"{runner} pytest"
    return "pytest" if shutil.which("pytest") and not _python_has_pytest() else _PLAIN_PYTEST


def _python_has_pytest() -> bool:
    answer = CommandContext(Path("/"), Path("/"), os.environ, probe_outside_a_run).probe(
        "python3", "-c", "import pytest"
    )
    return answer is not None and answer.returncode == 0
