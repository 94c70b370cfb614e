"""The advice that all guards share."""

import shutil

from support.advice import follows


@follows("engine/guarding/subject.py subject_in: git init")
def test_a_guard_runs_once_the_folder_is_a_repository(box, user):
    shutil.rmtree(box.repo / ".git")
    user.follows(user.types("guard", code=64).text, "git init")
    assert "0 errors" in user.types("guard").text
