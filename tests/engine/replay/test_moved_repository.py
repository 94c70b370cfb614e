"""A revert never parts a nested repository's files from its commits."""

import pytest

from support.control import workflow

pytestmark = pytest.mark.slow


def test_the_revert_of_a_moved_repository_is_refused_and_changes_nothing(box):
    box.files({"sub/s": "s\n"})
    for command in (("init", "-q"), ("add", "s"), ("commit", "-qm", "Only here")):
        box.git(*command, cwd=box.repo / "sub")
    step = {"run": "mv sub lib; exit 1", "access": "read-write", "on_failure": "revert"}
    workflow(box, step)

    done = box.run("--allow-dirty", code=1)

    assert "the repository sub was moved to lib" in done.err
    assert box.git("status", "--porcelain", cwd=box.repo / "lib") == ""
    assert not (box.repo / "sub").exists()
