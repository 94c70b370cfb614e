"""`guard skills` finds no error in the skills that real packages publish."""

import pytest

from support.real.published import published_for, stage_published


@pytest.mark.parametrize("package", published_for("skills"))
def test_published_skills_have_no_error(box, cache, package):
    stage_published(box, cache, package)
    report = box.cli("guard", "skills", "--json").json
    assert report["status"] == "pass"
    assert any(skill["description"] for skill in report["skills"])
