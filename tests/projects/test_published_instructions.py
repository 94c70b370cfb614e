import pytest

from support.real.published import published_for, stage_published


@pytest.mark.parametrize("package", published_for("instructions"))
def test_real_instructions_pass_until_they_name_a_deleted_file(box, cache, package):
    stage_published(box, cache, package)
    box.commit({"tools/release.sh": ""})
    report = box.cli("guard", "instructions", "--json").json
    assert report["status"] == "pass"

    first = next(file for file in report["files"] if not file["link_to"])
    with (box.repo / first["path"]).open("a") as file:
        file.write("\n\n# Release\n\nRun `tools/release.sh`.\n")
    box.files({"tools/release.sh": None})
    issues = box.cli("guard", "instructions", "--json", code=1).json["issues"]
    assert [issue["file"] for issue in issues if issue["severity"] == "error"] == [first["path"]]
