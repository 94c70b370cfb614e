"""What only GitLab has, with the real glab."""

import pytest

from agister.delivery.forge.interface import ForgeUnavailable, NoLogin, NotOnForge
from agister.delivery.forge.model import InlineComment
from support.box import write
from support.forge.gitlab import merged_result


@pytest.fixture
def mock(start_forge):
    return start_forge("gitlab", host="code.test", path="a/b.c/d-e/widgets")


@pytest.fixture
def client(box, mock, connect):
    box.env["NO_PROMPT"] = "1"  # deprecated, so glab prints a warning ahead of each reply
    return connect(mock)


@pytest.fixture
def pull(mock):
    mock.push("topic", {"a.txt": "a\n"})
    return mock.open_pull("topic")


def states(client, pull):
    return {check.name: check.state for check in client.checks(pull.head, pull.number)}


def test_a_merged_result_counts_only_for_the_head_that_it_merged(mock, client, pull):
    mock.check(pull, "test", "passed")
    merged_result(mock, pull, "test", "failed", log="Broken by the merge.\n")
    (check,) = client.checks(pull.head, pull.number)
    assert (check.name, check.state) == ("test", "failed")
    assert client.log_end(check, 100) == "Broken by the merge.\n"
    assert [check.state for check in client.checks(pull.head)] == ["passed"]
    assert client.checks(mock.tip("main"), pull.number) == []
    mock.push(pull, {"a.txt": "b\n"})
    assert states(client, pull) == {}
    merged_result(mock, pull, "test", "passed")
    assert states(client, pull) == {"test": "passed"}


def test_child_pipelines_manual_jobs_and_a_broken_configuration(mock, client, pull):
    mock.check(pull, "unit", "failed", log="In the child.\n", extra={"child": "api"})
    mock.check(pull, "unit", "passed", extra={"child": "web"})
    mock.check(pull, "fuzz", "failed", extra={"child": "night", "detached": True})
    assert states(client, pull) == {
        "api / unit": "failed",
        "web": "passed",
        "web / unit": "passed",
        "night": "passed",
        "night / fuzz": "ignored",
    }
    (failed,) = (check for check in client.checks(pull.head) if check.state == "failed")
    assert client.log_end(failed, 100) == "In the child.\n"

    mock.push(pull, {"a.txt": "b\n"})
    mock.check(pull, "test", "failed")
    mock.check(pull, "test", "passed", extra={"run": 2})
    mock.check(pull, "deploy", "pending", extra={"run": 2, "status": "created"})
    assert states(client, pull) == {"test": "passed", "deploy": "pending"}
    mock.check(pull, "approve", "pending", extra={"run": 2, "status": "manual"})
    assert states(client, pull) == {"test": "passed", "deploy": "ignored", "approve": "ignored"}

    mock.push(pull, {".gitlab-ci.yml": "test: {}\n"})
    mock.check(pull, extra={"yaml_errors": "jobs:test config should implement a script"})
    (check,) = client.checks(pull.head, pull.number)
    assert (check.name, check.state) == ("pipeline", "failed")
    assert check.summary == "jobs:test config should implement a script"


def test_each_address_of_an_upload_and_none_of_another_project(mock, client):
    path = mock.attach(b"image", "é 1.png").replace("é ", "%C3%A9%20")
    site = f"https://{mock.host}"
    for start in ("", mock.url, f"/{mock.path}", "/-/project/42", f"{site}/-/project/42"):
        assert client.attachment(start + path, 100) == b"image", start
    for start in (site, f"{site}/a/other", "/-/project/43"):
        assert client.attachment(start + path, 100) is None, start
    folder = path.rpartition("/")[0]
    assert client.attachment(f"{folder}/..%2F..%2Fvariables", 100) is None
    with pytest.raises(NotOnForge):
        client.attachment(f"{folder}/other.png", 100)


def test_a_title_is_marked_once_and_fits(mock, client):
    mock.push("goal", {"a.txt": "a\n"})
    opened = client.open_draft("goal", "main", "[Draft] " + "é" * 300, "")
    assert (opened.title, opened.is_draft) == ("é" * 248, True)
    assert (opened.base_commit, opened.has_conflicts) == (None, None)


def test_a_persons_words_are_no_verdict(mock, client, pull):
    mock.comment(pull, "approved this merge request")
    mock.review(pull, "", "approved")
    got = [(comment.body, comment.review_state) for comment in client.comments(pull.number)]
    assert got == [("approved this merge request", None), ("", "approved")]


def test_a_review_stands_on_the_diff_of_the_head_that_was_read(mock, client, pull):
    target = client.pull_request(pull.number)
    inline = [InlineComment(key="a", file="a.txt", line=1, body="Here.")]
    mock.push(pull, {"a.txt": "b\n"})
    client.put_review(target, "key", "Review.", inline)
    assert [comment.commit for comment in pull.comments if comment.file] == [target.head]
    mock.push(pull, {"b.txt": "b\n"}, start="main")
    with pytest.raises(ForgeUnavailable, match="no diff"):
        client.put_review(target, "other", "Review.", inline)
    assert len(pull.comments) == 2


def test_a_browser_login_that_has_run_out_is_no_login(box, mock, client):
    files = mock.face.login_files(mock)
    (config,) = files.values()
    config["hosts"][mock.host] |= {
        "is_oauth2": "true",
        "client_id": "dummy",
        "oauth2_refresh_token": "dummy",
        "oauth2_expiry_date": "01 Jan 20 00:00 UTC",
    }
    write(box.root / "user", files)
    with pytest.raises(NoLogin):
        client.login()
    assert {request.name for request in mock.requests} == {"renew"}


def test_a_confidential_issue_says_so(mock, client):
    issues = (mock.issue(confidential=True), mock.issue())
    assert [client.issue(issue.number).is_confidential for issue in issues] == [True, False]
