"""Issues become goals, through the real gh and glab."""

import shutil
from pathlib import Path

from agister.common.files import digest
from support.delivery.goals import shell_goals
from support.delivery.worker import stored

PNG = b"\x89PNG\r\n\x1a\n" + b"pixels"


def add(box, *flags, code=0):
    return box.cli("goals", "add", *flags, code=code)


def everything_stored(box):
    files = (path for folder in (box.home, box.notes) for path in folder.rglob("*"))
    return b"".join(path.read_bytes() for path in files if path.is_file())


def test_only_visible_and_trusted_text_is_pinned_and_reaches_agents(box, any_forge):
    forge = any_forge
    shell_goals(box, trusted=["@Friend"])
    forge.page_size = 2
    forge.user("friend")
    box.files({"../local.png": PNG + b"SECRET"})
    shown, huge = forge.attach(PNG), forge.attach(PNG + bytes(4_000_000))
    hidden, strangers = forge.attach(PNG + b"SECRET"), forge.attach(PNG + b"SECRET")
    images = f"![]({shown}) ![]({huge}) ![]({box.root}/local.png) <!-- ![]({hidden}) -->"
    issue = forge.issue(
        "Paging\u202e breaks", f"It ends early.<!-- SECRET -->\r\n```\r\n```\r\n{images}"
    )
    forge.comment(issue, "From a writer.<!-- SECRET -->")
    forge.comment(issue, "From a friend.", author="friend")
    forge.comment(issue, f"SECRET ![]({strangers})", author="stranger")
    forge.comment(issue, "SECRET", author="reader")
    forge.comment(issue, "SECRET", hidden=True)
    base = forge.push("main", {"newer": "x\n"})
    box.git("switch", "-q", "--detach")

    done = add(box, "--issue", issue.number, "--json")
    goal = done.json
    assert (goal["title"], goal["target"], goal["manual_accept"]) == (
        "Paging breaks",
        "main",
        False,
    )
    assert goal["issue"]["digest"] == digest(goal["request"])
    assert (goal["issue"]["comments_used"], goal["issue"]["comments_left_out"]) == (2, 3)
    assert [Path(image["path"]).read_bytes() for image in goal["images"]] == [PNG]
    assert done.err.count("is left out") == 2

    issue.body = "SECRET, written later."
    asked = len(forge.requests)
    box.cli("goals", "work")
    assert len(forge.requests) == asked
    assert stored(box, goal["goal_id"])["rounds"][0]["base"] == base
    prompt = (box.notes / "implement-1").read_text()
    for text in ("````text\nPaging breaks\n\nIt ends early.", "From a writer.", "From a friend."):
        assert text in prompt
    again = add(box, "--issue", issue.url)
    assert again.out.strip() == goal["goal_id"]
    assert "has changed since" in again.err
    assert b"SECRET" not in everything_stored(box)


def test_a_label_queues_each_open_issue_once_through_faults_and_races(box, forge):
    shell_goals(box, branch="issue/${goal.issue}")
    forge.page_size = 2
    assert "no open issue" in add(box, "--label", "for bots").err
    labels = ["for bots"]
    first, second, third = (forge.issue(f"Fix {n}", None, labels=labels) for n in range(3))
    forge.issue(labels=labels, state="closed")
    forge.issue(labels=["other"])
    forge.push("issue/2", {"theirs": "x\n"})
    forge.open_pull("issue/2", labels=labels)

    forge.fault("rate_limit", "issue|comments", skip=1)
    cut_short = add(box, "--label", "for bots", code=3)
    assert "limit" in cut_short.err
    assert stored(box, cut_short.out.strip())["branch"] == "issue/1"

    held = forge.fault("hold", "git_refs")
    slow = box.start("goals", "add", "--label", "for bots", "--json")
    held.wait()
    raced = add(box, "--issue", f"#{second.number}", "--json").json
    held.release()
    result = slow.finish(0).json
    assert raced["branch"] == f"issue/2-{raced['goal_id']}"
    assert [goal["issue"]["number"] for goal in result["goals"]] == [third.number]
    assert [each["issue"] for each in result["skipped"]] == [first.number, second.number]

    box.cli("goals", "cancel", raced["goal_id"])
    huge, last = forge.issue(body="x" * 300_000, labels=labels), forge.issue(labels=labels)
    result = add(box, "--label", "for bots", "--json", code=1).json
    assert [goal["issue"]["number"] for goal in result["goals"]] == [last.number]
    assert result["skipped"][-1]["issue"] == huge.number
    assert "256 KiB" in result["skipped"][-1]["reason"]
    assert add(box, "--issue", second.number).out.strip() != raced["goal_id"]


def test_a_strangers_issue_is_named_and_never_accepted_unasked(box, forge):
    shell_goals(box)
    done = add(box, "--issue", forge.issue(author="stranger").number)
    assert "by stranger, who has no write access" in done.err
    assert "by stranger (not trusted)" in box.cli("goals", "show", "last").out
    box.cli("goals", "work", "--auto-accept")
    assert stored(box, done.out.strip())["status"] == "review"


def test_an_issue_elsewhere_is_read_there_but_its_writers_are_not_ours(box, forge):
    issue = forge.issue()
    forge.comment(issue, "From their maintainer.")
    box.git("remote", "remove", "origin")
    assert "no remote" in add(box, "--issue", issue.number, code=64).err
    goal = add(box, "--issue", issue.url, "--json").json
    assert (goal["base_remote"], goal["issue"]["comments_used"]) == (None, 1)
    box.cli("goals", "cancel", "last")

    box.git("clone", "-q", "--bare", ".", "../ours.git")
    ours = "https://gitlab.ours.test/team/ours.git"
    box.git("config", f"url.{box.root}/ours.git.insteadOf", ours)
    box.git("remote", "add", "origin", ours)
    goal = add(box, "--issue", issue.url, "--json").json
    assert (goal["issue"]["comments_used"], goal["manual_accept"]) == (0, True)
    assert (goal["base_remote"], goal["issue"]["project"]["path"]) == ("origin", forge.path)


def test_an_issue_has_one_goal_in_each_project_and_flags_are_not_dropped_unsaid(box, forge):
    shell_goals(box, branch="bot/${goal.slug}")
    issue = forge.issue("Größe ändern, Ærø, Łódź")
    first = add(box, "--issue", issue.url, "--json").json
    assert first["branch"] == "bot/grosse-andern-aero-lodz"
    assert "its base is main" in add(box, "--issue", issue.url, "--base", "release").err
    assert "it has no sandbox" in add(box, "--issue", issue.url, "--sandbox").err

    clone, app = box.root / "clone", box.root / "app"
    for folder in (clone, app):
        box.git("clone", "-q", forge.remote_url, folder)
    again = add(box, "--issue", issue.url, "--dir", clone)
    assert (again.out.strip(), f"added in {box.repo}" in again.err) == (first["goal_id"], True)

    elsewhere = "https://gitlab.test/acme/app.git"
    box.git("remote", "set-url", "origin", elsewhere, cwd=app)
    box.git("config", f"url.{box.repo}.insteadOf", elsewhere, cwd=app)
    second = add(box, "--issue", issue.url, "--dir", app, "--json").json
    assert second["directory"] == str(app)

    box.cli("goals", "cancel", first["goal_id"])
    shutil.rmtree(app)
    assert add(box, "--issue", issue.url).out.strip() == second["goal_id"]


def test_what_is_no_open_issue_queues_nothing(box, forge):
    forge.push("topic", {"a": "x\n"})
    pull, issue = forge.open_pull("topic"), forge.issue(body=f"![]({forge.attach(PNG)})")
    for flags, words in (
        (("--issue", forge.issue(state="closed").number), "is closed"),
        (("--issue", pull.url), "a pull request"),
        (("--issue", pull.number), f"could not read issue {pull.number}"),
        (("--issue", 99), "99"),
        (("--issue", "0"), "names no issue"),
        (("--label", " "), "is empty"),
        (("--label", "a", "--branch", "b"), "adds several"),
        (("Work.", "--issue", issue.number), "once"),
    ):
        assert words in add(box, *flags, code=64).err
    for fault, on in (
        ("server_error", "access"),
        ("empty", "issue|comments"),
        ("server_error", "attachment"),
    ):
        forge.fault(fault, on)
        add(box, "--issue", issue.number, code=3)
    forge.log_out()
    assert "auth login" in add(box, "--issue", issue.number, code=3).err
    assert box.cli("goals", "list", "--json").json == []
