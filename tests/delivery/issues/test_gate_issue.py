"""The gate reads an issue by its URL, through the real gh and glab."""

from agister.common.files import digest
from support.delivery import gate
from support.images import png


def run(box, url, *flags, code=0):
    return box.cli("gate", "--issue", url, "--json", *flags, code=code)


def test_a_step_is_given_the_visible_and_trusted_part_of_an_issue(box, any_forge):
    forge = any_forge
    gate.set_up(box, implement=[gate.work()], judge=[gate.ruled()] * 2)
    box.files({"../private.png": png(2)})
    base = box.commit()
    images = f"![]({forge.attach(png(1))}) ![]({box.root}/private.png)"
    issue = forge.issue("Say hello", f"In French.<!-- SECRET --> {images}", author="stranger")
    forge.comment(issue, "And politely.")
    forge.comment(issue, "SECRET", author="stranger")

    gate.fail_one_reviewer(box, 1)
    stopped = run(box, issue.url, code=1)

    assert [commit["subject"] for commit in stopped.json["commits"]] == ["Say hello"]
    assert "by stranger, who has no write access" in stopped.err
    prompt = (box.notes / "implement-0").read_text()
    assert [text in prompt for text in ("In French.", "politely", "SECRET")] == [True, True, False]
    record = box.cli("runs", "show", stopped.json["runs"][0]["run_id"]).json
    assert [image["file"]["digest"] for image in record["images"]] == [digest(png(1))]
    assert forge.asked("git_refs") == []
    assert f"--issue={issue.url} " in stopped.json["reason"]

    (box.notes / "fault").unlink()
    forge.close(issue)
    resumed = run(box, issue.url, "--from=review", f"--base={base}")
    assert gate.roles(resumed.json) == ["review"]


def test_what_is_no_open_issue_starts_no_run(box, forge):
    gate.set_up(box)
    box.commit()
    closed, pull = forge.issue(state="closed"), forge.fork_pull({"a": "b\n"})
    cases = {closed.url: "is closed", pull.url: "a pull request", forge.url: "no issue"}
    for url, cause in cases.items():
        summary = run(box, url, code=1).json
        assert (cause in summary["reason"], summary["runs"]) == (True, [])
