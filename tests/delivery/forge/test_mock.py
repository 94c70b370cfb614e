"""The mock forge itself: real gh and git work against it, and its checks can fail."""

import json
import subprocess

import pytest

from support.forge.github_descriptions import NotAsDescribed, checked_reply

THREADS = """query($endCursor: String) { repository(owner: "acme", name: "widgets") {
  pullRequest(number: 2) { reviewThreads(first: 100, after: $endCursor) {
    nodes { isResolved comments(first: 9) { nodes { databaseId body } } }
    pageInfo { hasNextPage endCursor } } } } }"""


def start(forge, *command):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command, env=forge.box.env, cwd=forge.box.repo, text=True, **pipes)


def gh(forge, path, *flags, body=None, code=0):
    path = path.replace("~", f"repos/{forge.path}")
    flags += ("--input", "-") if body else ()
    process = start(forge, "gh", "api", "--hostname", forge.host, path, *flags)
    out, err = process.communicate(json.dumps(body) if body else "", timeout=60)
    assert process.returncode == code, err + "".join(forge.problems)
    return out + err if code else out


def pages(forge, path, *flags):
    return json.loads(gh(forge, path, "--paginate", "--slurp", *flags))


def test_gh_and_git_take_an_issue_to_a_merge(box, forge):
    forge.page_size = 1
    issue = forge.issue(labels=["agent"])
    forge.ci = lambda branch, commit: forge.check(commit, log=f"{branch} broke\n")
    head = box.commit({"a.txt": "one\ntwo\n"})
    box.git("push", "origin", "HEAD:refs/heads/fix")
    new = {"head": "fix", "base": "main", "title": "Fix", "body": "Fixes #1", "draft": True}
    assert json.loads(gh(forge, "~/pulls", body=new))["head"]["sha"] == head
    assert "already exists" in gh(forge, "~/pulls", body=new, code=1)
    assert [page[0]["number"] for page in pages(forge, "~/issues")] == [2, 1]

    (run,) = json.loads(gh(forge, f"~/commits/{head}/check-runs"))["check_runs"]
    assert gh(forge, f"~/actions/jobs/{run['id']}/logs").endswith("Z fix broke\n")
    assert gh(forge, forge.attach(b"picture")) == "picture"

    def review(*lines):
        inline = [{"path": "a.txt", "line": line, "body": "Why?"} for line in lines]
        return {"event": "COMMENT", "body": "Seen.", "comments": inline}

    assert "Line could not" in gh(forge, "~/pulls/2/reviews", body=review(1, 3), code=1)
    gh(forge, "~/pulls/2/reviews", body=review(1, 2))
    forge.resolve(forge.comment(forge.pull, "Because.", reply_to=forge.pull.comments[-1]))
    threads = [
        page["data"]["repository"]["pullRequest"]["reviewThreads"]["nodes"][0]
        for page in pages(forge, "graphql", "-f", f"query={THREADS}")
    ]
    assert [thread["isResolved"] for thread in threads] == [False, True]

    theirs = forge.push(forge.pull, {"b.txt": "b\n"})
    assert box.git("ls-remote", "origin", "refs/pull/2/head").split()[0] == theirs
    merged = forge.merge(forge.pull, delete_branch=True)
    assert json.loads(gh(forge, "~/pulls/2"))["merge_commit_sha"] == merged
    assert (issue.state, forge.tip("fix")) == ("closed", None)
    forge.protect("main")
    with pytest.raises(AssertionError, match="Protected branch"):
        box.git("push", "-f", "origin", "HEAD:main")


@pytest.mark.parametrize(("method", "commits"), [("merge", 5), ("squash", 3), ("rebase", 4)])
def test_each_way_to_merge_leaves_its_own_history(forge, method, commits):
    pull = forge.fork_pull({"a.txt": "a\n"})
    forge.push(pull, {"b.txt": "b\n"})
    forge.push("main", {"c.txt": "c\n"})
    forge.merge(pull, method)
    history = forge.repository.git("rev-list", "main").split()
    assert (len(history), pull.head in history) == (commits, method == "merge")
    assert [forge.show("main", f"{name}.txt") for name in "abc"] == list("abc")


def test_a_fault_comes_before_or_after_the_request_is_carried_out(box, forge):
    forge.push("fix", {"a.txt": "a\n"})
    pull = forge.open_pull("fix")
    acts = {"act_then_drop": "EOF", "act_then_error": "502", "cut_short": "EOF"}
    refuses = {"drop": "EOF", "no_login": "401", "rate_limit": "rate limit", "server_error": "502"}
    for kind, words in (acts | refuses).items():
        forge.fault(kind, "set_body")
        assert words in gh(forge, "~/pulls/1", "-X", "PATCH", body={"body": kind}, code=1)
        assert (pull.body == kind) == (kind in acts)

    head = box.commit()
    for kind, tip in (("hold", None), ("act_then_hold", head)):
        held = forge.fault(kind, "push")
        with start(forge, "git", "push", "origin", "HEAD:refs/heads/new") as push:
            held.wait()
            held.drop()
        assert (push.returncode != 0, forge.tip("new")) == (True, tip)

    box.env["GIT_TERMINAL_PROMPT"] = "0"
    forge.fault("no_login", "git_refs")
    with pytest.raises(AssertionError, match="could not read Username"):
        box.git("fetch")
    forge.log_out()
    assert "gh auth login" in gh(forge, "user", code=4)


def test_what_the_descriptions_do_not_allow_fails_the_test(forge):
    wrong = {
        "has no parameter label": ("~/issues?label=x", None),
        "has no field ['is_draft']": ("~/pulls", {"head": "a", "base": "b", "is_draft": True}),
        '"base" is a required': ("~/pulls", {"head": "a"}),
        "Cannot query field 'nick'": ("graphql", {"query": "{ viewer { nick } }"}),
    }
    for words, (path, body) in wrong.items():
        gh(forge, path, body=body, code=1)
        with pytest.raises(AssertionError) as failure:
            forge.check_problems()
        assert words in str(failure.value)
    with pytest.raises(AssertionError, match="not among the routes"):
        forge.asked("open_pul")
    for reply in ({"number": "1"}, {"state": "merged"}, {"head": {"commit": "abc"}}):
        with pytest.raises(NotAsDescribed):
            checked_reply("GET /repos/{owner}/{repo}/pulls/{pull_number}", 200, reply)


def test_the_lines_of_a_diff_follow_a_rename_to_any_name(forge):
    text, name = "".join(f"line {n}\n" for n in range(1, 20)) + "\n", 'a"é *.py'
    base = forge.push("main", {"old.py": text})
    head = forge.push("fix", {"old.py": None, name: text.replace("line 19", "++ b/x\nline 19")})
    shown = {16: 16, 17: 17, 18: 18, 19: None, 20: 19, 21: 20}
    assert forge.repository.diff_lines(base, head, name) == shown
    assert forge.repository.diff_lines(base, head, "README.md") == {}
