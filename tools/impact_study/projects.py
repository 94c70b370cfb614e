"""The projects under study, each in a repository and a Python of its own."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tools.impact_study.faults import Fault

CHECKOUT = Path(__file__).parents[2]
_TOOLS = ("pytest==8.4.2", "pytest-testmon==2.2.0", "pytest-timeout==2.4.0")
_OWN_TARGETS = ("agents", "projects", "install", "web", "notifications", "browser")


class Project(NamedTuple):
    release: str | None  # None is this checkout
    source: str
    suite: tuple[str, ...]  # pytest's arguments


PROJECTS = {
    "agister": Project(
        None,
        "src/agister",
        ("-m", "not slow and not forge", *(f"--ignore=tests/{name}" for name in _OWN_TARGETS)),
    ),
    "boltons": Project("boltons==25.0.0", "boltons", ("tests",)),
    "click": Project("click==8.2.1", "src/click", ()),
}


class Result(NamedTuple):
    failed: bool
    seconds: float
    reached: set[int]


class Copy:
    def __init__(self, project: Project, folder: Path) -> None:
        self.project, self.folder = project, folder
        self.root, self.venv = folder / "repository", folder / "venv"
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            self._install()
            (folder / "installed").touch()
        self.run("git", "checkout", "-q", ".")

    def run(self, *command: str | Path, check: bool = True) -> subprocess.CompletedProcess[str]:
        own = {"AGISTER_TEST_PRELOAD": "1", "TESTMON_DATAFILE": str(self.folder / "testmon")}
        env = os.environ | own | {"AGISTER_HOME": str(self.folder / "home")}
        return subprocess.run(
            command, cwd=self.root, env=env, check=check, capture_output=True, text=True
        )

    def _install(self) -> None:
        self.root.mkdir(parents=True)
        self.run(sys.executable, "-m", "venv", self.venv)
        pip = (self.venv / "bin/pip", "install")
        if release := self.project.release:
            only_source = ("--no-deps", "--no-binary", release.partition("=")[0])
            self.run(pip[0], "download", "-d", self.folder, *only_source, release)
            self.run("tar", "xf", *self.folder.glob("*.tar.gz"), "--strip-components=1", "-o")
            self.run(*pip, *_TOOLS)
        else:
            self.run("git", "-C", CHECKOUT, "archive", "-o", self.folder / "own.tar", "HEAD")
            self.run("tar", "xf", self.folder / "own.tar")
            self.run(*pip, "-r", "requirements-dev.lock")
            self.run(*pip, _TOOLS[1])
        self.run("git", "init", "-q", "-b", "main", "--template=")
        self.run("git", "add", "-A")
        self.run("git", "-c", "user.name=study", "-c", "user.email=study", "commit", "-qm", "Start")
        (self.root / ".git/info").mkdir()
        (self.root / ".git/info/exclude").write_text("*\n")  # whatever the tests leave behind
        self.run(*pip, "--no-deps", "-e", ".")
        (packages,) = self.venv.glob("lib/*/site-packages")
        shutil.copy(Path(__file__).with_name("fault_probe.py"), packages)
        (self.venv / "reached").mkdir()

    def pytest(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        quiet = ("-q", "--tb=no", "-p", "no:cacheprovider", "-p", "fault_probe")
        return self.run(self.venv / "bin/pytest", *quiet, *arguments, check=False)

    def results(self, *arguments: str) -> dict[str, Result]:
        """Run tests. A run that breaks down, as at an import, gives one failure with no name."""
        (log := self.venv / "results.jsonl").write_text("")
        code = self.pytest(*arguments).returncode
        results: dict[str, Result] = {}
        for test, outcome, seconds, reached in map(json.loads, log.read_text().splitlines()):
            so_far = results.get(test, Result(False, 0, set()))
            failed = so_far.failed or outcome == "failed"
            results[test] = Result(failed, so_far.seconds + seconds, so_far.reached | {*reached})
        if code and not any(result.failed for result in results.values()):
            results[""] = Result(True, 0, set())
        return results

    @contextmanager
    def having(self, faults: Iterable[Fault]) -> Iterator[None]:
        originals: dict[Path, bytes] = {}
        try:
            for fault in faults:
                file = self.root / fault.path
                lines = file.read_bytes().splitlines(keepends=True)
                originals.setdefault(file, b"".join(lines))
                line = lines[fault.line - 1]
                lines[fault.line - 1] = (
                    line[: fault.start] + fault.text.encode() + line[fault.end :]
                )
                _rewrite(file, b"".join(lines))
            yield
        finally:
            for file, data in originals.items():
                _rewrite(file, data)


def _rewrite(file: Path, data: bytes) -> None:
    file.write_bytes(data)
    # Python would take the old bytecode after an edit of the same size within one second.
    for compiled in file.parent.glob(f"__pycache__/{file.stem}.*"):
        compiled.unlink()
