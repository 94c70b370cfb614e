"""A goal's commits go through the user's hooks, as a person's do."""

import signal

import pytest

from support.box import is_alive, wait_for
from support.delivery.goals import hook, shell_goals
from support.delivery.worker import add, kinds, retried, stored, turns, worked

pytestmark = pytest.mark.slow

NO_DEBUGGER = "! git grep --cached -q debugger -- '*.js' || { echo lint: rule-4711; exit 1; }"
MENDS = '[ "$ROUND" = 1 ] && echo debugger > x.js || echo fine > x.js'
TYPED = """head -1 "$1" | grep -q '^feat: ' || { echo the subject needs a type; exit 1; }"""
HANGS = '[ -e "$NOTES/pid" ] || { echo $$ > "$NOTES/pid"; exec sleep 600; }'


def install_like_husky(box):
    box.commit({".husky/pre-commit": NO_DEBUGGER})
    box.files({".husky/_/.gitignore": "*"})
    hook(box, "pre-commit", 'exec sh "$(dirname "$0")/../pre-commit"', ".husky/_")
    box.git("config", "core.hooksPath", ".husky/_")


@pytest.mark.parametrize("place", [None, "husky", ".git/hooks", "untracked", "../hooks"])
def test_a_refusal_goes_back_to_the_agent_wherever_the_hook_is_installed(box, place):
    shell_goals(box, MENDS)
    if place == "husky":
        install_like_husky(box)
    else:
        hook(box, "pre-commit", NO_DEBUGGER, place or ".git/hooks")
        if place:
            box.git("config", "core.hooksPath", place)

    goal = worked(box, "--auto-accept")

    assert (kinds(goal), turns(box).count("quality")) == (["request", "recovery"], 1)
    assert "rule-4711" in box.note("implement-2")
    assert box.git("log", "--format=%s", "main", "--", "x.js") == "Do the work."
    assert (box.git("show", "main:x.js"), goal["kept"]) == ("fine", None)


@pytest.mark.parametrize("name", ["reference-transaction", "post-index-change"])
def test_a_hook_outside_a_commit_may_tidy_up_when_the_worker_is_stopped(box, name):
    shell_goals(box)
    add(box)
    tidy = """trap 'echo 1 > "$NOTES/tidied"; exit 1' INT"""
    wait = 'echo 1 > "$NOTES/up"; sleep 600 & wait'
    hook(box, name, f'[ -e "$NOTES/up" ] || {{ {tidy}; {wait}; }}')
    started = box.start("goals", "work")
    box.note("up")

    started.process.terminate()
    started.finish()

    assert (box.notes / "tidied").exists()


def test_a_hook_has_the_users_environment_and_its_secrets_are_not_stored(box):
    shell_goals(box)
    box.env["MY_TOKEN"] = "s3cr3tValue991"
    hook(box, "pre-commit", 'env > "$NOTES/env"; echo "not with $MY_TOKEN"; exit 1')

    goal = worked(box, code=1)

    seen = dict(line.partition("=")[::2] for line in box.note("env").splitlines())
    assert seen["LANG"] == box.env["LANG"]
    assert not {"GIT_LITERAL_PATHSPECS", "LC_MESSAGES", "LC_ALL"} & seen.keys()
    assert goal["error"]["class"] == "repeated"
    assert "not with [REDACTED]" in str(goal)
    files = (path for path in box.home.rglob("*") if path.is_file())
    assert [path for path in files if b"s3cr3t" in path.read_bytes()] == []


@pytest.mark.parametrize("code", [0, 1])
def test_what_a_hook_rewrites_is_staged_again_in_one_commit(box, code):
    shell_goals(box)
    hook(box, "pre-commit", f"grep -q neat work.txt || {{ echo neat > work.txt; exit {code}; }}")

    goal = worked(box, "--auto-accept")

    assert (kinds(goal), box.git("rev-list", "--count", "main")) == (["request"], "2")
    assert box.git("show", "main:work.txt") == "neat"


def test_a_commit_message_is_sent_back_until_the_hook_takes_it(box):
    shell_goals(box, 'echo hi > a; [ "$ROUND" = 1 ] || printf "feat: greet\\n\\nBecause."')
    hook(box, "commit-msg", TYPED)

    goal = worked(box, "--auto-accept")

    assert "needs a type" in box.note("implement-2")
    body = f"Goal {goal['goal_id']}, round 2 (recovery)."
    assert box.git("log", "-1", "--format=%B") == f"feat: greet\n\nBecause.\n\n{body}"


@pytest.mark.parametrize("attempts", [1, 2])
def test_a_commit_of_the_agents_own_is_judged(box, attempts):
    commits = 'echo hi > a; git add a; git commit -qm Mine; git rev-parse HEAD > "$NOTES/own"'
    shell_goals(box, commits, verify={"max_attempts": attempts})

    goal = worked(box, "--auto-accept")

    assert (goal["merged"], turns(box).count("implement")) == (box.note("own"), 1)
    assert {verdict["commit"] for verdict in goal["rounds"][0]["verdicts"]} == {goal["merged"]}


def test_an_agent_cannot_commit_past_the_hooks(box):
    shell_goals(box, f"{MENDS}; git add x.js; git commit -qnm 'Add x'")
    hook(box, "pre-commit", NO_DEBUGGER)

    goal = worked(box, "--auto-accept")

    assert kinds(goal) == ["request", "recovery"]
    assert box.git("log", "--format=%s", "main") == "Add x\nFirst"
    assert box.git("show", "main:x.js") == "fine"


@pytest.mark.parametrize("fault", ["hook", "signing"])
def test_what_no_agent_can_mend_buys_no_round(box, fault):
    shell_goals(box)
    hook(box, "pre-commit", "the-linter" if fault == "hook" else ":")
    if fault == "signing":
        box.git("config", "commit.gpgSign", "true")
        box.git("config", "gpg.program", "the-linter")

    assert worked(box, code=1)["error"]["class"] == "git"
    box.program("the-linter", ":")
    box.git("config", "commit.gpgSign", "false")

    assert (kinds(retried(box)), turns(box).count("implement")) == (["request"], 1)


@pytest.mark.parametrize("how", ["timeout", "cancel", signal.SIGTERM, signal.SIGKILL])
def test_a_hook_that_hangs_is_ended_and_the_work_stays(box, how):
    shell_goals(box, roles={"implement": {"timeout": "5s" if how == "timeout" else "1h"}})
    hook(box, "pre-commit", HANGS)
    goal_id = add(box)
    worker = box.start("goals", "work")
    pid = int(box.note("pid"))

    if how == "cancel":
        box.cli("goals", "cancel", goal_id)
    elif how != "timeout":
        worker.process.send_signal(how)
    worker.finish({"timeout": 1, "cancel": 0, signal.SIGTERM: 2}.get(how, -signal.SIGKILL))
    wait_for(lambda: not is_alive(pid))

    if how == "timeout":
        assert stored(box, goal_id)["error"]["class"] == "timeout"
        box.cli("goals", "retry", goal_id)
    box.cli("goals", "work")
    goal = stored(box, goal_id)
    assert goal["status"] == ("cancelled" if how == "cancel" else "review")
    assert box.git("show", f"{goal['branch']}:work.txt") == "done"
    assert turns(box).count("implement") == 1


@pytest.mark.parametrize(
    "breaks", ["echo ecoh >> lint.sh", "mv tools other", ": > tools/common.sh", "echo ecoh > steps"]
)
def test_a_hook_that_misses_something_through_the_agents_work_is_a_refusal(box, breaks):
    lint = 'set -e\n. ./tools/common.sh\ngreet\nsh -c "$(cat steps)"\n'
    box.commit({"lint.sh": lint, "tools/common.sh": "greet() { :; }\n", "steps": ":\n"})
    shell_goals(box, f'git reset -q --hard; touch new; [ "$ROUND" = 2 ] || {breaks}')
    hook(box, "pre-commit", "bash lint.sh")

    assert kinds(worked(box)) == ["request", "recovery"]
