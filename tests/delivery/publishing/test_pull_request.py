"""A goal has one draft pull request, whose body tells what was judged. With real gh and glab."""

import re

import pytest

from support.delivery.goals import ALL_DONE, set_up_goals, shell_goals
from support.delivery.publishing import candidate, judged, judged_again, publish
from support.delivery.worker import stored
from support.forge.github_rest import invalid
from support.sweeps import sampled

TEMPLATE = """\
<!-- Write "Fixes #1" to close an issue. -->
## What kind of change is this?

## Description

Fixes # (issue)

## How was this tested?

## Checklist
- [x] I have signed the agreement

cc @acme/reviewers
/merge
"""
TEMPLATE_FILES = {
    "github": ".github/PULL_REQUEST_TEMPLATE.md",
    "gitlab": ".gitlab/merge_request_templates/Default.md",
}
SECRET = "hunter2-Zq81-xxT0"


def test_the_body_fills_the_bases_template_and_keeps_what_people_add(box, any_forge):
    forge, template = any_forge, TEMPLATE_FILES[any_forge.kind]
    other, issue = (
        forge.issue("Another"),
        forge.issue("Add work, fixes #1", "Ask @stranger. Closes #1"),
    )
    issue.body += " ![](https://a.test/a.png)"
    forge.push("main", {template: b"\xef\xbb\xbf" + TEMPLATE.replace("\n", "\r\n").encode()})
    forge.protect("main")
    files = {".github/workflows/ci.yml": "on: push\n", "sub/CLAUDE.md": "x", template: "Mine"}
    evidence = f"See {box.repo}/a.py, with {SECRET}.\n/close"
    items = {"*": ALL_DONE["*"] | {"evidence": evidence}}
    scenes = [
        {"when": "in round 1 of", "write": files, "answer": {"summary": "Done.", "items": items}},
        {"write": {".husky/pre-push": "true"}, "answer": {"summary": "Done.", "items": ALL_DONE}},
    ]
    set_up_goals(box, {"implement": scenes}, check="echo checked")
    goal_id = box.cli("goals", "add", "--issue", issue.number).out.strip()
    box.cli("goals", "work")
    goal = stored(box, goal_id)

    done = publish(box, env={"DEPLOY_TOKEN": SECRET})

    pull, body = forge.pull, forge.pull.body
    assert (pull.draft, pull.head, pull.base) == (True, candidate(goal), "main")
    assert pull.url in done.out
    assert "Add work" in pull.title
    assert box.git("log", "-1", "--format=%s", pull.head) == "Add work, fixes\u2060 #1"
    assert "[image](https://a.test/a.png)" in body
    shown = re.sub(r"<!--.*?-->", "", body).strip()
    in_order = [
        *("> [!WARNING]", "CI files: `.github/workflows/ci.yml`", "instructions: `sub/CLAUDE.md`"),
        *("## Description", "Ask @", f"Fixes #{issue.number}\n", "## How was this tested?"),
        *("`echo checked` passed", "- [ ] I have signed", "- [x] Do it.", "See a.py"),
        *("`quality` passed: Sound.", "`governance` passed", candidate(goal), "1 round"),
    ]
    assert re.match(".*".join(map(re.escape, in_order)), shown, re.DOTALL), shown
    assert not re.search(rf"@\w|(?m:^/\w)|{SECRET}|{re.escape(str(box.root))}|Mine|fenced", body)

    note = "A person's note, for @maintainer."
    pull.body = body.replace("[ ] I have", "[x] I have").replace("\n", "\r\n") + f"\r\n{note}"
    pull.draft = False
    publish(box, env={"DEPLOY_TOKEN": SECRET})
    assert not forge.asked("set_body")
    second = judged_again(box, goal)
    publish(box)

    assert (forge.pull.head, pull.draft, pull.body.count("[!WARNING]")) == (second, False, 1)
    assert all(text in pull.body for text in (note, "[x] I have", "hooks: `.husky/", second))
    assert candidate(goal) not in pull.body
    forge.merge(pull)
    assert (issue.state, other.state) == ("closed", "open")
    assert "is merged" in publish(box, code=3).err


def test_a_huge_request_is_cut_and_an_unknown_cost_stays_unknown(box, forge):
    forge.push("main", {"pull_request_template.md": "x" * 30_000})
    judged(box, request="Do it.\n\n```\n" + "<a long line>\n" * 6_000)

    assert "pull_request_template.md was left out" in publish(box).err
    body = forge.pull.body
    assert len(body) < 65_536
    assert body.count("```") == 2
    assert "cost unknown" in body
    assert "$" not in body
    assert "WARNING" not in body

    forge.pull.body = "Rewritten by hand. " * 2_900
    publish(box)
    assert forge.pull.body.count("by hand") == 2_900
    assert len(forge.pull.body) < 65_536
    assert "cost unknown" in forge.pull.body


def test_a_confidential_issue_is_not_quoted_and_a_messages_effects_are_told(box, start_forge):
    forge = start_forge("gitlab")
    forge.issue("Another")
    issue = forge.issue("A hole in login", "Send a quote.", confidential=True)
    shell_goals(
        box,
        "echo a > a; echo 'Mend it [skip ci]'; echo; echo 'Closes #2, #1. See'",
        branch="${goal.slug}-${goal.id}",
    )
    assert "is confidential" in box.cli("goals", "add", "--issue", issue.number).err
    assert "its issue is confidential" in box.cli("goals", "work", "--publish").out
    assert not forge.pulls

    said, pull = publish(box).err, forge.pull

    assert not re.search("hole|quote", pull.title + pull.body + pull.branch)
    assert "Fixes #2" in pull.body
    short = pull.head[:7]
    assert f"close an issue: {short}: #1\n" in said
    assert f"close an issue: `{short}: #1`\n> - a message that skips CI: `{short}`" in pull.body


FAULTS = [
    ("act_then_drop", "push"),
    ("act_then_drop", "open_pull"),
    ("act_then_empty", "open_pull"),
    ("server_error", "open_pull"),
    ("rate_limit", "open_pull"),
    ("empty", "pulls"),
    ("hold", "push"),
    ("act_then_hold", "push"),
    ("act_then_hold", "open_pull"),
]


@pytest.mark.parametrize(("kind", "on"), sampled(FAULTS))
def test_after_a_fault_or_a_kill_there_is_one_pull_request(box, forge, kind, on):
    goal = judged(box)
    fault = forge.fault(kind, on)
    started = box.start("goals", "publish", "last")
    if kind.endswith("hold"):
        fault.wait()
        started.process.kill()
        fault.drop()
    first = started.finish()
    assert fault.hits
    assert "Traceback" not in first.err
    assert (started.process.returncode == 0) == (kind in ("act_then_drop", "act_then_empty"))

    second = judged_again(box, goal)
    publication = publish(box, "--json").json["publication"]

    assert (publication["number"], publication["commit"]) == (forge.pull.number, second)
    assert forge.pull.head == second
    assert second in forge.pull.body


def test_nothing_is_pushed_without_a_login_or_to_anothers_pull_request(box, any_forge):
    forge, goal = any_forge, judged(box)
    name = goal["branch"]
    forge.log_out()
    assert "auth login" in publish(box, code=3).err
    assert (forge.tip(name), stored(box, goal["goal_id"])["publication"]) == (None, None)
    forge.log_in()
    forge.fork_pull({"a": "b"}, branch=name)
    box.git("push", "-q", "origin", name)
    theirs = forge.open_pull(name, body=f"<!-- agister {goal['goal_id']} cost -->")
    assert f"{theirs.url} is open from {name}" in publish(box, code=3).err

    forge.close(theirs)
    by_hand = forge.open_pull(name, body="Opened by hand.", author="me")
    assert by_hand.url in publish(box).out
    assert by_hand.body.startswith("Opened by hand.")
    assert candidate(goal) in by_hand.body

    forge.close(by_hand)
    judged_again(box, goal)
    assert "is closed" in publish(box, code=3).err
    assert (forge.tip(name), forge.asked("open_pull")) == (candidate(goal), [])


def test_a_push_url_of_another_repository_is_named_as_the_cause(box, forge):
    box.git("init", "-q", "--bare", box.root / "fork.git")
    box.git("remote", "set-url", "--push", "origin", box.root / "fork.git")
    goal = judged(box)

    assert "which is another repository" in publish(box, code=3).err
    assert box.git("rev-parse", goal["branch"], cwd=box.root / "fork.git") == candidate(goal)
    assert not forge.pulls


def test_where_drafts_are_refused_one_that_is_opened_by_hand_is_taken_over(box, forge, monkeypatch):
    def refuse(*_, **__):
        raise invalid("Draft pull requests are not supported in this repository.")

    goal = judged(box)
    with monkeypatch.context() as patched:
        patched.setattr(forge, "open_pull", refuse)
        assert re.search("not supported.*by hand", publish(box, code=3).err)
    by_hand = forge.open_pull(goal["branch"], author="me")

    assert by_hand.url in publish(box).out
