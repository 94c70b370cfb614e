"""Every method of `Forge`, and every fault, with the real gh and glab."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from agister.delivery.forge import program
from agister.delivery.forge.interface import (
    Forge,
    ForgeError,
    ForgeUnavailable,
    NoLogin,
    NotOnForge,
    RateLimited,
    TooLarge,
)
from agister.delivery.forge.model import InlineComment
from agister.delivery.forge.review_marks import is_own_review, marked
from support.sweeps import sampled

AWKWARD = '@/etc/passwd $(touch x) :id {owner} "é" 猫 \\n\n\n```\n\tcode\n```'
LINES = "".join(f"line {number}\n" for number in range(1, 21))


@pytest.fixture
def mock(any_forge):
    return any_forge


@pytest.fixture
def client(mock, connect):
    return connect(mock)


@pytest.fixture
def pull(mock):
    """It renames old.txt, and adds a line there as the third."""
    mock.push("main", {"old.txt": LINES})

    def change(folder):
        (folder / "old.txt").unlink()
        (folder / "new.txt").write_text(LINES.replace("line 3\n", "added\nline 3\n"))

    mock.push("topic", change)
    return mock.open_pull("topic")


def writes(mock):
    changing = (each for each in mock.requests if not each.path.endswith("graphql"))
    return [request.name for request in changing if request.method != "GET"]


def test_accounts_and_who_may_write(mock, client):
    roles = {"ann": "read", "anna": "write", "bo": "maintain", "cy": "triage", "cyd": "admin"}
    for login, access in roles.items():
        mock.user(login, access)
    mock.page_size = 1
    assert (client.login(), client.default_branch()) == ("me", "main")
    asked = [*roles, "ANNA", "an", "stranger", "nobody", "", "../cyd"]
    assert [login for login in asked if client.can_write(login)] == ["anna", "bo", "cyd", "ANNA"]


def test_an_issue_is_read_whole(mock, client):
    mock.user("helper[bot]", is_bot=True)
    issue = mock.issue("Títle", AWKWARD, author="stranger")
    mock.comment(issue, AWKWARD)
    mock.comment(issue, "hidden", author="reader", hidden=True)
    mock.comment(issue, "beep", author="helper[bot]")
    mock.comment(issue, "gone", author=None)
    mock.page_size = 2
    got = client.issue(issue.number)
    assert (got.number, got.url, got.title) == (issue.number, issue.url, "Títle")
    assert (got.body, got.author, got.is_open) == (AWKWARD, "stranger", True)
    assert [(c.author, c.body, c.is_hidden, c.is_bot) for c in got.comments] == [
        ("maintainer", AWKWARD, False, False),
        ("reader", "hidden", True, False),
        ("helper[bot]", "beep", False, True),
        ("", "gone", False, False),
    ]
    bare = client.issue(mock.issue(body=None, author=None, state="closed").number)
    assert (bare.body, bare.author, bare.is_open, bare.comments) == ("", "", False, [])
    with pytest.raises(NotOnForge, match="issue 99"):
        client.issue(99)


def test_open_issues_have_exactly_the_label(mock, client, pull):
    label = "to do:id & 猫"
    pull.labels = [label]
    wanted = [mock.issue(labels=[label, "bug"]).number for _ in range(3)]
    mock.issue(labels=[label], state="closed")
    mock.issue(labels=["bug"])
    mock.issue()
    mock.page_size = 2
    assert client.open_issues(label) == wanted
    assert client.open_issues("None") == client.open_issues("Any") == []


def test_only_uploads_are_fetched_and_only_within_the_limit(mock, client):
    image = b"\x89PNG\r\n\x1a\n\x00\x1b[0m" + bytes(range(256))
    url = mock.attach(image)
    assert client.attachment(url, len(image)) == image
    with pytest.raises(TooLarge):
        client.attachment(url, len(image) - 1)
    path, before = url.removeprefix(f"https://{mock.host}"), len(mock.requests)
    others = (
        f"https://other.test{path}",
        f"//other.test{path}",
        f"{url}/../../../user",
        "http://[",
    )
    for other in (*others, f"{mock.url}/issues/1", "image.png", ""):
        assert client.attachment(other, 1000) is None, other
    assert len(mock.requests) == before


def test_a_draft_is_opened_found_and_updated(mock, client):
    branch, body = "goal/é#1+x&y", AWKWARD + "x" * 60_000
    head = mock.push(branch, {"a.txt": "a\n"})
    assert client.pull_requests_from(branch) == []
    closed = mock.open_pull(branch, state="closed", head=head, base_commit=mock.tip("main"))
    fork = mock.fork_pull({"b.txt": "b\n"}, branch=branch)
    opened = client.open_draft(branch, "main", "Mend :id", body)
    stored = mock.pulls[opened.number]
    assert (stored.title, stored.body, stored.draft) == ("Mend :id", body, True)
    with pytest.raises(ForgeError, match="already exists") as second:
        client.open_draft(branch, "main", "Again", "")
    assert type(second.value) is ForgeError
    mock.page_size = 1
    listed = [(each.number, each.state) for each in client.pull_requests_from(branch)]
    assert listed == [(opened.number, "open"), (closed.number, "closed")]
    client.set_body(opened.number, "New.")
    got = client.pull_request(opened.number)
    assert (got.url, got.title, got.body, got.author) == (stored.url, "Mend :id", "New.", "me")
    assert (got.base, got.base_commit, got.branch) == ("main", mock.tip("main"), branch)
    assert got.head == head == mock.repository.resolve(got.head_ref)
    assert (got.is_draft, got.is_from_fork, got.merge_commit) == (True, False, None)
    theirs = client.pull_request(fork.number)
    assert (theirs.is_from_fork, theirs.author, theirs.head) == (True, "stranger", fork.head)
    assert got.has_conflicts is False
    mock.push("main", {"a.txt": "other\n"})
    assert client.pull_request(opened.number).has_conflicts is True
    with pytest.raises(ForgeError, match="from deleted"):
        client.open_draft("deleted", "main", "Title", "")
    with pytest.raises(NotOnForge):
        client.pull_request(99)


def test_each_way_to_merge_names_what_the_base_got(mock, client):
    for method in ("merge", "squash", "rebase"):
        mock.push(method, {method: "x\n"})
        pull = mock.open_pull(method)
        tip = mock.merge(pull, method, delete_branch=True)
        got = client.pull_request(pull.number)
        assert (got.state, got.merge_commit, got.branch) == ("merged", tip, method)
        assert [each.state for each in client.pull_requests_from(method)] == ["merged"]


def test_comments_reviews_and_threads_come_in_order(mock, client, pull):
    first = mock.comment(pull, "first", file="new.txt", line=3)
    mock.comment(pull, "talk", author="stranger")
    mock.comment(pull, "reply", author="reader", reply_to=first)
    mock.review(pull, "mend it", "changes_requested")
    mock.resolve(mock.comment(pull, "settled", file="new.txt", line=4))
    mock.review(pull, "not sent", "pending", inline=[("new.txt", 3, "not sent")])
    hidden = mock.comment(pull, "hidden", hidden=True)
    mock.review(pull, "", "approved")
    mock.review(pull, "good", "approved", author="reader")
    mock.page_size = 2
    got = client.comments(pull.number)
    assert [(c.body, c.author, c.kind, c.review_state, c.file, c.line) for c in got] == [
        ("first", "maintainer", "inline", None, "new.txt", 3),
        ("talk", "stranger", "conversation", None, None, None),
        ("reply", "reader", "inline", None, "new.txt", 3),
        ("mend it", "maintainer", "review", "changes_requested", None, None),
        ("settled", "maintainer", "inline", None, "new.txt", 4),
        ("hidden", "maintainer", "conversation", None, None, None),
        ("", "maintainer", "review", "approved", None, None),
        ("good", "reader", "review", "approved", None, None),
    ]
    assert [c.body for c in got if c.is_resolved] == ["settled"]
    assert [c.body for c in got if c.is_hidden] == ["hidden"]
    assert got[0].thread == got[2].thread != got[4].thread
    assert all(c.url.startswith(f"{pull.url}#") for c in got)
    mock.edit(hidden, "edited")
    assert [c.id for c in client.comments(pull.number)] == list(dict.fromkeys(c.id for c in got))


def test_checks_are_the_latest_tries_on_that_commit(mock, client, pull):
    def checks(commit):
        listed = client.checks(commit, pull.number)
        assert len({check.id for check in listed}) == len(listed)
        return {check.name.rpartition(" / ")[2]: check for check in listed}

    assert checks(pull.head) == {}
    mock.check(pull, "flaky", "failed")
    failed_try = checks(pull.head)["flaky"]
    states = {"passed": "passed", "pending": "pending", "failed": "failed", "timed_out": "failed"}
    states |= dict.fromkeys(("skipped", "cancelled", "allowed"), "ignored")
    for state in states:
        mock.check(pull, state, state)
    mock.check(pull, "flaky", "passed")
    mock.check(pull, "outside", "passed", kind="status")
    mock.check(pull, "outside", "failed", kind="status", summary="2 tests failed")
    mock.check("main", "failed", "passed")
    mock.page_size = 4
    got = checks(pull.head)
    others = {"flaky": "passed", "outside": "failed"}
    assert {name: check.state for name, check in got.items()} == states | others
    assert got["flaky"].id != failed_try.id
    assert got["outside"].summary == "2 tests failed"
    assert client.log_end(got["outside"], 100) == client.log_end(got["failed"], 100) == ""
    (on_base,) = client.checks(mock.tip("main"))
    assert (on_base.name, on_base.state) == (got["failed"].name, "passed")
    assert checks(mock.push(pull, {"more.txt": "x\n"})) == {}


def test_a_long_log_gives_its_end(mock, client, pull):
    log = (
        b"start\n"
        + (b"x" * 99 + b"\n") * 30_000
        + b"\x1b[31m\xff\x1b[0m\n"
        + "FAILED 猫\n".encode()
    )
    mock.check(pull, log=log)
    (check,) = client.checks(pull.head)
    end = client.log_end(check, 200)
    assert end.endswith("FAILED 猫\n")
    assert len(end) == 200
    assert client.log_end(check, 0) == ""


def finding(key, line, body, **fields):
    return InlineComment(
        key=key, file="new.txt", line=line, body=body, old_file="old.txt", **fields
    )


def review_on(pull):
    """Return (line, first line of the text) for all that this login has left."""
    own = [comment for comment in pull.comments if comment.author == "me" and comment.body]
    assert all(is_own_review(comment.body) for comment in own)
    return sorted((comment.line or 0, comment.body.split("\n")[0]) for comment in own)


def test_a_review_is_left_once_and_updated_in_place(mock, client, pull):
    copied = mock.review(pull, marked("A copy of the mark.", "key"), author="stranger")
    target = client.pull_request(pull.number)
    inline = [
        finding("added", 3, "Added."),
        finding("kept", 4, "Unchanged line.", old_line=3),
        finding("answered", 2, "Answered.", old_line=2),
        finding("moves", 1, "Moves.", old_line=1),
    ]
    mock.page_size = 2
    url = client.put_review(target, "key", "First.", inline)
    assert url.startswith(f"{pull.url}#")
    assert review_on(pull) == sorted([(0, "First."), *((c.line, c.body) for c in inline)])
    posted = writes(mock)
    assert client.put_review(target, "key", "First.", inline) == url
    assert writes(mock) == posted

    on_line = {comment.line: comment for comment in pull.comments}
    reply = mock.comment(pull, "Not so.", reply_to=on_line[2])
    inline = [finding("added", 3, "Reworded."), finding("moves", 5, "Moves.", old_line=4)]
    assert client.put_review(target, "key", "Second.", inline) == url
    withdrawn = "The latest review does not report this here."
    assert review_on(pull) == [(0, "Second."), (2, withdrawn), (3, "Reworded."), (5, "Moves.")]
    assert on_line[3] in pull.comments
    assert reply.thread is on_line[2]
    assert copied.edited is None
    assert client.put_review(target, "other", "Another workflow's.", []) != url
    assert not any(comment.review_state == "approved" for comment in client.comments(pull.number))
    with pytest.raises(ForgeError) as refused:
        client.put_review(target, "key", "Second.", [finding("far", 20, "Off the diff.")])
    assert refused.value.http_status in (400, 422)


@pytest.mark.parametrize("fault", sampled(["act_then_drop", "act_then_error", "act_then_empty"]))
def test_a_lost_answer_is_not_sent_again_and_is_found_later(mock, client, pull, fault):
    mock.push("goal", {"a.txt": "a\n"})
    mock.fault(fault, "open_pull")
    with pytest.raises(ForgeUnavailable):
        client.open_draft("goal", "main", "Title", "Body")
    assert writes(mock) == ["open_pull"]
    assert [each.body for each in client.pull_requests_from("goal")] == ["Body"]

    target, inline = client.pull_request(pull.number), [finding("a", 3, "One.")]
    for lost in ("post_review", "post_inline"):
        played = mock.fault(fault, lost)
        with suppress(ForgeUnavailable):  # a 200 without a body is enough for some steps
            client.put_review(target, "key", "Review.", inline)
        assert played.hits == 1
        inline = [finding("a", 3, "One."), finding("b", 3, "Two.")]
    client.put_review(target, "key", "Review.", inline)
    assert review_on(pull) == [(0, "Review."), (3, "One."), (3, "Two.")]


@pytest.fixture
def calls(mock, client, pull):
    """One call of each method."""
    issue, image = mock.issue(labels=["bug"]), mock.attach(b"image")
    mock.check(pull, log="It failed.\n")
    mock.push("goal", {"a.txt": "a\n"})
    target, (check,) = client.pull_request(pull.number), client.checks(pull.head)
    return {
        "login": (),
        "default_branch": (),
        "can_write": ("maintainer",),
        "issue": (issue.number,),
        "open_issues": ("bug",),
        "attachment": (image, 100),
        "pull_request": (pull.number,),
        "pull_requests_from": ("topic",),
        "merged_pull_requests": (5,),
        "commits": (pull.number,),
        "open_draft": ("goal", "main", "Title", "Body"),
        "set_body": (pull.number, "Body"),
        "comments": (pull.number,),
        "checks": (pull.head, pull.number),
        "log_end": (check, 100),
        "put_review": (target, "key", "Body", []),
    }


FAULTS = {
    "no_login": NoLogin,
    "rate_limit": RateLimited,
    "secondary_rate_limit": RateLimited,
    "server_error": ForgeUnavailable,
    "drop": ForgeUnavailable,
    "cut_short": ForgeUnavailable,
    "empty": ForgeUnavailable,
    "html": ForgeUnavailable,
}


@pytest.mark.parametrize("fault", sampled(FAULTS))
def test_no_method_takes_a_fault_for_an_answer(mock, connect, calls, fault):
    assert set(calls) == {name for name in vars(Forge) if not name.startswith("_")}
    if fault in ("empty", "html"):  # a log or a file can be either
        del calls["attachment"], calls["log_end"]
    mock.fault(fault, times=None, seconds=600)
    for name, arguments in calls.items():
        with pytest.raises(FAULTS[fault]) as raised:
            getattr(connect(mock), name)(*arguments)
        assert type(raised.value) is FAULTS[fault], name
        assert raised.value.fixes, name
        if isinstance(raised.value, RateLimited):
            wait = raised.value.until - datetime.now(UTC)
            assert timedelta(seconds=500) < wait <= timedelta(seconds=600), name


def test_a_list_whose_later_page_fails_is_not_given_in_part(mock, client, pull):
    for number in range(3):
        mock.issue(labels=["bug"])
        mock.comment(pull, f"comment {number}")
    mock.page_size = 1
    for route, call in (
        ("issues", lambda: client.open_issues("bug")),
        ("comments", lambda: client.comments(pull.number)),
    ):
        for fault in ("empty", "server_error"):
            mock.fault(fault, route, skip=1)
            with pytest.raises(ForgeUnavailable):
                call()
        assert len(call()) == 3


def test_no_login_no_right_no_answer_and_no_program(box, mock, client, pull, monkeypatch):
    tool = mock.face.program
    mock.fault("forbidden", "set_body")
    with pytest.raises(ForgeError, match="403") as refused:
        client.set_body(pull.number, "Body")
    assert type(refused.value) is ForgeError

    with monkeypatch.context() as patch:
        patch.setattr(program, "TIMEOUT", 0.5)
        held = mock.fault("hold", "pull")
        with pytest.raises(ForgeUnavailable):
            client.pull_request(pull.number)
        held.drop()

    mock.log_out()
    with pytest.raises(NoLogin) as logged_out:
        client.pull_request(pull.number)
    assert f"{tool} auth login --hostname {mock.host}" in str(logged_out.value.fixes)

    (box.bin / tool).unlink()
    with pytest.raises(ForgeError, match=f"`{tool}` is not on PATH"):
        client.pull_request(pull.number)
