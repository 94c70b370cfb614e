"""The gate's commits go through the user's hooks, as a person's do."""

import shlex
import signal

import pytest

from support.box import is_alive, wait_for
from support.delivery.gate import advice, gate, item, roles, ruled, set_up, work
from support.delivery.goals import hook

pytestmark = pytest.mark.slow

TYPED = """head -1 "$1" | grep -Eq '^(feat|fix): ' || { echo it needs a type; exit 1; }"""


def subjects(box):
    return box.git("log", "--reverse", "--format=%s").splitlines()[1:]


def saying(message, *args, **options):
    return work(*args, **options) | {"commit_message": message}


def test_a_refusal_goes_to_a_fix_and_all_of_the_work_is_one_commit(box):
    first = work("echo debugger > x.js; echo a > a.txt", ["x.js", "a.txt"])
    set_up(box, implement=[first, work("echo fine > x.js", ["x.js"])], judge=[ruled()])
    hook(box, "pre-commit", "! git grep --cached -q debugger -- '*.js' || ! echo rule-4711")

    summary = gate(box)

    assert roles(summary) == ["implement", "fix", "review"]
    assert "rule-4711" in box.note("implement-1")
    assert [commit["files"] for commit in summary["commits"]] == [["a.txt", "x.js"]]
    assert (subjects(box), box.git("show", "HEAD:x.js")) == (["Say hello"], "fine")


@pytest.mark.parametrize("code", [0, 1])
def test_what_a_hook_rewrites_is_staged_again_and_verified_again(box, code):
    set_up(box, implement=[work("echo a > a.txt; git add -A")], judge=[ruled()])
    hook(box, "pre-commit", f"grep -q neat a.txt || {{ echo neat > a.txt; exit {code}; }}")

    assert roles(gate(box)) == ["implement", "verify", "review"]
    assert (subjects(box), box.git("show", "HEAD:a.txt")) == (["Say hello"], "neat")
    assert box.git("status", "--porcelain") == "?? .agister/\n?? issue.md"


def test_a_refused_message_is_sent_back_and_a_decision_goes_with_its_fix(box):
    turns = [work(points=["Which?"]), saying("feat: greet", ":", []), saying("fix: in French")]
    set_up(box, implement=turns, advisor=[advice()], judge=[ruled()])
    hook(box, "commit-msg", TYPED)

    summary = gate(box)

    assert "it needs a type" in box.note("implement-1")
    assert subjects(box) == ["feat: greet", "fix: in French"]
    assert summary["commits"][1]["files"] == ["DECISIONS.md", "a.txt"]
    assert "Gate-Decision: D-1" in box.git("log", "-1", "--format=%(trailers)")


def test_the_flag_wins_and_is_tried_on_the_hook_before_any_run(box):
    turns = [saying("feat: the agent's"), saying("fix: mend A")]
    set_up(box, implement=turns, judge=[ruled(item("A")), ruled()])
    hook(box, "commit-msg", TYPED)

    refused = gate(box, "--message", "Untyped", code=1)
    gate(box, "--message", "feat: mine")

    assert (refused["runs"], "it needs a type" in refused["reason"]) == ([], True)
    assert subjects(box) == ["feat: mine", "fix: mend A"]


@pytest.mark.parametrize("how", ["timeout", signal.SIGTERM, signal.SIGKILL])
def test_a_hook_that_hangs_is_ended_and_the_work_stays(box, how):
    set_up(box, implement=[work()])
    if how == "timeout":
        box.files({".agister/processes/implement.yaml": {"timeout": "5s"}})
    hook(box, "pre-commit", 'echo $$ > "$NOTES/pid"; exec sleep 600')
    started = box.start("gate", "--issue", "issue.md")
    pid = int(box.note("pid"))

    if how != "timeout":
        started.process.send_signal(how)
    started.finish(-how if how == signal.SIGKILL else 1)

    wait_for(lambda: not is_alive(pid) and not (box.repo / ".git/index.lock").exists())
    assert ((box.repo / "a.txt").read_text(), subjects(box)) == ("more\n", [])


def test_a_rewrite_that_breaks_the_check_stops_the_step(box):
    set_up(box, implement=[work()], judge=[ruled()])
    box.files({".agister/verifies/repo.yaml": {"command": "grep more a.txt"}})
    hook(box, "pre-commit", "echo less > a.txt; git add a.txt")

    summary = gate(box, code=1)

    assert (roles(summary), "does not pass" in summary["reason"]) == (["implement", "verify"], True)
    box.files({"a.txt": "more\n"})
    box.git("commit", "-qnam", "Mend")
    resume = shlex.split(summary["reason"].partition("resume with: ")[2])
    assert roles(box.cli(*resume[1:]).json) == ["review"]


@pytest.mark.parametrize("name", [".env", "private/key"])
def test_a_file_of_the_users_that_is_no_longer_ignored_is_not_committed(box, name):
    box.commit({".gitignore": ".env\nprivate/\n"})
    box.files({name: "secret"})
    set_up(box, implement=[work(": > .gitignore", [".gitignore", name])])

    assert f"no longer ignores your {name}" in gate(box, code=1)["reason"]
    assert subjects(box) == ["Change"]


def test_the_summary_names_new_ignored_files_but_not_caches_or_older_ones(box):
    box.commit({".gitignore": ".env\nbuild/\n__pycache__/\nbriefs/\n"})
    box.files({".env": "mine"})
    made = "mkdir build __pycache__; touch build/h.sh __pycache__/a.pyc; echo . build/h.sh > a.txt"
    set_up(box, implement=[work(made)], judge=[ruled()])

    printed = box.cli("gate", "--issue", "issue.md", "--out", "briefs").out

    assert "no commit holds them (build/)" in printed


def test_a_file_that_the_hook_needs_and_the_agent_deleted_goes_to_a_fix(box):
    box.commit({"VERSION": "1\n"})
    turns = [work("rm VERSION", ["VERSION"]), work("echo 2 > VERSION", ["VERSION"])]
    set_up(box, implement=turns, judge=[ruled()])
    hook(box, "pre-commit", "bash -c 'read version < VERSION'")

    assert roles(gate(box)) == ["implement", "fix", "review"]


@pytest.mark.parametrize("broken_by", ["agent", "hook"])
def test_a_check_that_mends_the_work_is_no_pass(box, broken_by):
    set_up(
        box, implement=[work("echo bad > a.txt" if broken_by == "agent" else "echo good > a.txt")]
    )
    box.files(
        {
            ".agister/verifies/repo.yaml": {
                "command": "test ! -e a.txt || echo good > a.txt",
                "max_attempts": 1,
            }
        }
    )
    hook(box, "pre-commit", "echo bad > a.txt; git add a.txt")

    summary = gate(box, code=1)

    assert "review" not in roles(summary)
    assert "changed a.txt" in summary["reason"]
