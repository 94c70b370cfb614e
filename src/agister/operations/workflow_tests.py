"""Choose workflow tests by name, and write a new one from a recorded run."""

import re
from pathlib import Path
from typing import NamedTuple

from agister.common.errors import AgisterError, reason
from agister.common.text import suggest
from agister.engine.project import Project, project_in
from agister.plan.resolver import Resolver
from agister.record.store import Store
from agister.settings.catalog import Settings
from agister.settings.files import Ref
from agister.settings.layers import FOLDER
from agister.workflow_tests.coverage import Coverage

ONE_NAME = "with --from, give the new test one name of letters, digits, - and _"
_NAME = re.compile(r"\w[\w.-]{0,99}")


class WrittenTest(NamedTuple):
    name: str
    path: Path
    warnings: list[str]


def choose_tests(settings: Settings, names: list[str]) -> list[str]:
    """Return the named tests, or all of them. A workflow's name stands for all of its tests."""
    tests = settings.names("test")
    if not tests:
        fix = f"write {FOLDER}/tests/<name>.yaml, or make one with --from <run>"
        raise AgisterError(f"there is no test; {fix}")
    chosen: dict[str, None] = {}
    for name in names:
        matches = [test for test in tests if name in (test, _workflow_of(settings, test))]
        if not matches:
            fix = suggest(name, tests)
            raise AgisterError(f"no test is named {name!r}, or runs such a workflow; {fix}")
        chosen |= dict.fromkeys(matches)
    return list(chosen) or tests


def _workflow_of(settings: Settings, test: str) -> str | None:
    document = settings.get(Ref("test", test))
    return document.value.workflow if document and document.value else None


def write_test(project: Project, home: Path, run: str, name: str | None) -> WrittenTest:
    """Write a test that replays `run`, and run it once to see whether it passes."""
    from agister.workflow_tests.from_run import test_from
    from agister.workflow_tests.run import run_workflow_test

    if name is not None and not _NAME.fullmatch(name):
        raise AgisterError(ONE_NAME)
    test = test_from(Store(home), run)
    name = name or test.name
    if project.settings.get(Ref("test", name)):
        fix = f"give another name after --from {run}"
        raise AgisterError(f"there is a test named {name} already", fix)
    path = nearest_layer(project, home) / "tests" / f"{name}.yaml"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(test.text, encoding="utf-8")
    except OSError as error:
        raise AgisterError(f"cannot write the test ({reason(error)})", "clear its way") from None
    verdict = run_workflow_test(
        Resolver(project_in(project.directory, home).settings), name, Coverage()
    )
    edits = [f"the test needs an edit: {failure}" for failure in verdict.failures]
    return WrittenTest(name, path, [*test.notes, *edits])


def nearest_layer(project: Project, home: Path) -> Path:
    """Return the folder for a new file: in the repository, where it can be committed, or home."""
    if project.repository is None:
        return home
    nearest = project.settings.layers[-1].folder
    is_inside = isinstance(nearest, Path) and nearest.is_relative_to(project.root)
    return Path(str(nearest)) if is_inside and nearest != home else project.root / FOLDER
