"""Commits on an agent's branch carry an agent's name, and nobody else's commits are looked at."""

import re
import shlex
import subprocess
import sys

import pytest

from agister.guards.commits.names import is_agents_branch, kind_of_name
from agister.settings.formats.guards.commits import CommitGuard
from support.delivery.goals import hook
from support.delivery.publishing import plain_remote


def commit(box, name, *flags, committer=None):
    names = {"GIT_AUTHOR_NAME": name, "GIT_COMMITTER_NAME": committer or name}
    if committer == "GitHub":
        names["GIT_COMMITTER_EMAIL"] = "noreply@github.com"
    usual, box.env = box.env, box.env | names
    box.git(*(flags or ("commit", "--allow-empty")), "-q", "-m", f"By {name}")
    box.env = usual
    return box.git("rev-parse", "HEAD")


def guard(box, *args, code=0, **options):
    return box.cli("guard", "commits", "--json", *args, code=code, **options).json


def authors(report):
    return [each["author"]["name"] for each in report["commits"]]


def rules(report):
    return [issue["rule"] for issue in report["issues"]]


def shell(box, command):
    return subprocess.run(["sh", "-c", command], cwd=box.repo, env=box.env, capture_output=True)


def advised(report):
    return re.search("`(.*)`", report["issues"][0]["fix"])[1]


def test_names_and_branches_match_by_whole_words_in_any_case():
    own = CommitGuard(humans=["claude  MONET"], agent_words=["build robot", " "])
    kinds = {
        "agent": ["dependabot[bot]", "Claude Code", "CODEX", "Ann Lee (aider)", "Build-Robot 2"],
        "unknown": ["Abbott", "Talbot", "Ana Boti\u0301n", "Claudette", "Robot", "Agentur", ""],
        "human": ["Claude Monet"],
    }
    for kind, names in kinds.items():
        assert {name: kind_of_name(own, name) for name in names} == dict.fromkeys(names, kind)
    branches = ["claude/a/b", "Codex/x", "claude", "cursor-position", "my/agent/x", "agister/g", ""]

    def chosen(**settings):
        return [name for name in branches if is_agents_branch(CommitGuard(**settings), name)]

    assert chosen() == ["claude/a/b", "Codex/x"]
    assert chosen(branches=["cursor-*", "agent", ""], as_agent=True) == [
        "cursor-position",
        "agister/g",
    ]


@pytest.mark.slow
def test_the_next_commit_is_judged_by_what_git_would_really_use(box):
    assert guard(box, "--config")["status"] == "skipped"
    box.git("switch", "-q", "--orphan", "codex/first")
    box.git("config", "user.name", "Codex")  # the box's variables come before it

    report = guard(box, "--config", code=1)

    assert (report["schema"], rules(report)) == (
        "agister.guard.commits/v1",
        ["commit-not-by-agent"],
    )
    again = f"{advised(report)}; {shlex.quote(sys.executable)} -m agister guard commits --config"
    assert shell(box, again).returncode == 0
    assert guard(box)["status"] == "skipped"
    nameless = guard(
        box, "--config", code=1, env={"GIT_AUTHOR_NAME": "", "GIT_COMMITTER_NAME": None}
    )
    assert rules(nameless) == ["commit-identity-missing"]


@pytest.mark.slow
def test_only_the_branchs_own_commits_count_and_the_fix_renames_only_those(box):
    box.settings({"guards.yaml": {"commits": {"humans": ["Claude Monet"]}}})
    box.git("switch", "-qc", "claude/work")
    commit(box, "Claude Monet")
    commit(box, "Claude", committer="Abbott")
    commit(box, "Copilot", committer="GitHub")
    box.git("switch", "-q", "main")
    on_main = commit(box, "Ann")
    box.git("switch", "-q", "claude/work")
    commit(box, "Claude", "merge", "main")
    box.files({".mailmap": "Claude <test@example.com>\n"})

    report = guard(box, code=1)

    assert authors(report) == ["Claude Monet", "Claude", "Copilot", "Claude"]
    assert rules(report) == ["commit-by-human", "commit-not-by-agent"]
    assert "the committer 'Abbott'" in report["issues"][1]["message"]
    box.git("branch", "backup")
    assert authors(guard(box, "HEAD~2..claude/work")) == ["Copilot", "Claude"]
    box.git("branch", "-D", "backup")
    done = shell(box, advised(report))
    assert done.returncode == 0, done.stderr
    assert authors(guard(box)) == ["claude agent"] * 4
    assert box.git("merge-base", "main", "HEAD") == on_main


@pytest.mark.slow
def test_ci_names_the_branch_and_a_shallow_clone_gives_no_false_error(box):
    commit(box, "Ann")
    box.git("switch", "-qc", "claude/work")
    commit(box, "Abbott")
    box.git("switch", "-q", "--detach", "main")
    commit(box, "Ann", "merge", "--no-ff", "claude/work", committer="GitHub")
    box.git("update-ref", "refs/remotes/pull/7/merge", "HEAD")

    assert guard(box)["status"] == "skipped"
    (issue,) = guard(box, code=1, env={"GITHUB_HEAD_REF": "claude/work"})["issues"]
    assert "Abbott" in issue["message"]
    clone = box.root / "clone"
    box.git("clone", "-q", "--depth=2", "-b", "claude/work", f"file://{box.repo}", clone)
    report = guard(box, cwd=clone)
    assert (report["status"], rules(report)) == ("skipped", ["commit-base-unknown"])
    assert authors(guard(box, "HEAD~1..", code=1, cwd=clone)) == ["Abbott"]


@pytest.mark.slow
def test_a_push_is_judged_by_what_it_adds_to_or_from_an_agents_branch(box):
    refs = plain_remote(box)
    box.git("switch", "-qc", "claude/work")
    pushed = commit(box, "A reviewer")
    box.git("push", "-q", "origin", "HEAD")
    hook(box, "pre-push", f'{shlex.quote(sys.executable)} -m agister guard commits --pre-push "$1"')
    good = commit(box, "Claude")
    box.git("push", "-q", "origin", "HEAD")
    box.git("switch", "-qc", "mine")
    bad, none = commit(box, "Abbott"), "0" * 40

    refused = shell(box, "git push origin HEAD:claude/other")

    assert (refused.returncode, refused.stdout.count(b"[commit-not-by-agent]")) == (1, 1)
    assert set(refs().values()) == {box.git("rev-parse", "main"), good}
    others = (
        f"refs/heads/mine {bad} refs/heads/mine {none}\n"
        f"(delete) {none} refs/heads/claude/work {good}\n"
        f"HEAD@{{1 day ago}} {bad} refs/tags/claude/v1 {none}\n"
    )
    assert guard(box, "--pre-push", stdin=others)["status"] == "skipped"
    box.git("branch", "-m", "codex/mine")
    sides = {"LOCAL_BRANCH": "refs/heads/codex/mine", "REMOTE_BRANCH": "refs/heads/main"}
    env = {f"PRE_COMMIT_{k}": v for k, v in (sides | {"FROM_REF": pushed, "TO_REF": bad}).items()}
    assert authors(guard(box, "--pre-push", code=1, env=env)) == ["Abbott"]


@pytest.mark.slow
def test_bad_usage_is_refused(box):
    for args, words in (
        (["nowhere..HEAD"], "'nowhere' is not a commit"),
        (["--config", "HEAD"], "give only one"),
        (["--pre-push"], "is not a line"),
        (["--inventory", "--limit", "0"], "--limit takes"),
        (["--inventory"], "has no remote"),
    ):
        assert words in box.cli("guard", "commits", *args, code=64, stdin="nonsense\n").err
    for commits in ({"agent_name": "Ann <a@a.test>"}, {"agent_name": "Ann", "humans": ["ann"]}):
        box.settings({"guards.yaml": {"commits": commits}})
        assert "agent_name" in box.cli("guard", "commits", code=64).err


def test_the_fix_spares_earlier_commits_and_works_when_dirty_and_signed_by_gnupg(box):
    # GnuPG has a key only for the operator.
    sign = 'cat >/dev/null; echo x; printf "\\n[GNUPG:] SIG_CREATED " >&2'
    box.program("gpg", f'case $3 in "<test@"* | "Test <"*) {sign};; *) exit 2;; esac')
    box.git("switch", "-qc", "claude/work")
    right = commit(box, "Codex")
    box.git("config", "commit.gpgSign", "true")
    box.commit({"a": "1"})
    box.files({"a": "2"})

    assert shell(box, advised(guard(box, code=1))).returncode == 0

    assert authors(guard(box)) == ["Codex", "claude agent"]
    assert (box.git("rev-parse", "HEAD^"), (box.repo / "a").read_text()) == (right, "2")
