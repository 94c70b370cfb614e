"""What only GitHub and gh do. What both forges do is in test_contract.py."""

import pytest

from agister.delivery.forge import github_api, program
from agister.delivery.forge.interface import ForgeError, ForgeUnavailable, NotOnForge, TooLarge
from agister.delivery.forge.model import InlineComment


@pytest.fixture
def github(box, forge, connect):
    # Settings that a user may well have, and that must change nothing.
    box.env |= {"GH_FORCE_TTY": "80", "CLICOLOR_FORCE": "1", "GH_DEBUG": "api", "GH_PAGER": "false"}
    box.env |= {"GH_REPO": "other/project", "GH_HOST": "other.test"}
    return connect(forge)


def test_jobs_are_told_apart_by_workflow_and_count_by_their_worse_event(forge, github):
    commit = forge.tip("main")
    forge.check(commit, "test", "failed", workflow="ci")
    forge.check(commit, "test", "passed", workflow="ci")  # a rerun
    failed = forge.check(commit, "test", "failed", workflow="docs", event="push")
    forge.check(commit, "test", "passed", workflow="docs")
    forge.check(commit, "", "pending", workflow="queued")
    forge.check(commit, "", "failed", workflow="invalid")
    forge.check(commit, "test", "pending", kind="status")

    checks = {check.name: check for check in github.checks(commit)}

    assert {name: check.state for name, check in checks.items()} == {
        "ci.yml / test": "passed",
        "docs.yml / test": "failed",
        "queued.yml": "pending",
        "invalid.yml": "failed",
        "test": "pending",
    }
    assert checks["docs.yml / test"].id == f"job:{failed.id}"


def test_a_log_ends_at_its_failure_and_bytes_and_text_arrive_unchanged(forge, github):
    failure = "\x1b[31mFAILED\x1b[0m test_é\n##[error]Process completed with exit code 1.\n"
    log = "noise\n" * 200_000 + failure + "Post job cleanup.\n" + "git config --unset\n" * 500
    forge.check("main", log=log)
    (check,) = github.checks(forge.tip("main"))
    assert github.log_end(check, len(failure) + 6) == f"noise\n{failure}"

    picture = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4
    assert github.attachment(forge.attach(picture), len(picture)) == picture
    with pytest.raises(TooLarge):
        github.attachment(forge.attach(picture), len(picture) - 1)
    for url in (f"https://{forge.host}/api/v3/user", f"{forge.attach(b'')}/../../../api/v3/user"):
        assert github.attachment(url, 99) is None

    # The one exception is gh's own doing, and the reference states it.
    code = r'Use "\x1b[31m", "\u00e9", é and {owner}, not '
    assert github.issue(forge.issue(body=code + r"\u001b").number).body == code + r"\^["


def test_only_what_was_submitted_is_a_comment_and_an_app_is_no_person(forge, github):
    forge.page_size = 2
    pull = forge.fork_pull({"a.txt": "a\n"})
    forge.user("maintainer[bot]", is_bot=True)
    forge.comment(pull, "app", author="maintainer[bot]")
    draft = forge.review(pull, "draft", "pending", author="me", inline=[("a.txt", 1, "draft")])
    forge.review(pull, inline=[("a.txt", 1, "first")])
    first = pull.comments[-1]
    for number in range(4):
        forge.comment(pull, f"reply {number}", reply_to=first, author=None)

    comments = github.comments(pull.number)

    assert draft in pull.comments
    assert [c.body for c in comments] == ["app", "first", *(f"reply {n}" for n in range(4))]
    assert [c.author for c in comments[:3]] == ["maintainer[bot]", "maintainer", ""]
    with pytest.raises(NotOnForge):
        github.issue(pull.number)


def test_an_update_keeps_an_answered_comment_and_never_edits_a_copy_of_the_mark(forge, github):
    pull = forge.fork_pull({"a.txt": "a\nb\nc\n"})

    def review(text, *lines):
        inline = [InlineComment(key=f"k{n}", file="a.txt", line=n, body=text) for n in lines]
        return github.put_review(github.pull_request(pull.number), "key", text, inline)

    copied = "theirs\n\n<!-- agister:review key -->"
    theirs = forge.review(pull, copied, author="stranger")
    address = review("old", 1, 2, 3)
    forge.comment(pull, "No.", reply_to=pull.comments[-1])
    assert review("new", 1) == review("new", 1) == address

    assert theirs.body == copied
    assert [(c.line, c.body.split("\n")[0]) for c in pull.comments[1:]] == [
        (None, "new"),
        (1, "new"),
        (3, "The latest review does not report this here."),
        (3, "No."),
    ]
    assert len(forge.asked("edit_inline")) == 2


def test_a_login_that_may_only_read_trusts_nobody_but_the_owner(forge, github):
    forge.users["me"].access = "read"
    assert (github.can_write("maintainer"), github.can_write("Acme")) == (False, True)


def test_a_request_that_cannot_end_well_says_why(box, forge, github, monkeypatch):
    number = forge.issue(labels=["a"]).number
    forge.fault("cut_short")
    with pytest.raises(ForgeUnavailable, match=r"no answer from github\.test .*EOF"):
        github.issue(number)

    forge.issue(labels=["a"])
    forge.page_size = 1
    monkeypatch.setattr(github_api, "MAX_PAGES", 1)
    with pytest.raises(TooLarge, match="more than 1 pages"):
        github.open_issues("a")
    with pytest.raises(ForgeError, match="has a comma"):
        github.open_issues("a,b")

    forge.fault("hold", "project")
    monkeypatch.setattr(program, "TIMEOUT", 0.3)
    with pytest.raises(ForgeUnavailable, match="did not finish"):
        github.default_branch()

    (box.bin / "gh").unlink()
    with pytest.raises(ForgeError, match="`gh` is not on PATH; install it"):
        github.login()
